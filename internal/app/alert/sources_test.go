package alert_test

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/alert"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// receiver has had messages waiting since long ago, unless it is empty.
type receiver struct{ mood atomic.Value }

func (*receiver) Close() {}

func (r *receiver) Receive(ctx context.Context, sink connector.Sink) (err error) {
	wake.Rest(ctx, 5*time.Second)
	sink.Show(connector.Backlog{Oldest: time.Unix(0, 0)})
	switch r.mood.Load() {
	case "down":
		err = errors.New("refused")
	case "busy":
		_, err = sink.Accept(ctx, []connector.Message{{Refusal: &client.Error{Code: client.CodeInvalid}}})
	case "empty":
		sink.Show(connector.Backlog{})
	}
	return err
}

func TestASourceThatIsDownOrStuckIsAnAlertThatOtherNodesLeaveStanding(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db string) {
		synctest.Test(t, func(t *testing.T) {
			log, source := slog.New(slog.DiscardHandler), &receiver{}
			s, err := store.Open(t.Context(), store.Options{Location: db, Log: log, Solo: true})
			if err != nil {
				t.Fatal(err)
			}
			ctx, stop := context.WithCancel(t.Context())
			defer func() { stop(); synctest.Wait(); s.Close() }()
			intake := connector.NewIntake([]connector.Source{{Name: "app", Receiver: source}}, publish.New(s, log), log)
			monitor := alert.New(s, log)
			go intake.Run(ctx)
			go monitor.Run(ctx) // which, like another node, knows nothing of the source
			go monitor.WatchSources(ctx, intake.Troubles)
			for _, step := range []struct {
				mood string
				wait time.Duration
				want string
			}{
				{"down", 55 * time.Second, ""},
				{"down", 20 * time.Second, "app source_down"},
				{"down", 44 * time.Second, "app source_down"},
				{"busy", 7 * time.Minute, ""},
				{"stuck", 4 * time.Minute, ""},
				{"stuck", 80 * time.Second, "app source_stuck"},
				{"empty", 20 * time.Second, ""},
			} {
				source.mood.Store(step.mood)
				time.Sleep(step.wait)
				list, err := monitor.List(ctx, auth.Admin, "", client.Page{})
				got := ""
				for _, a := range list.Items {
					got += a.Source + " " + a.Rule
				}
				if got != step.want || err != nil {
					t.Errorf("after %v there is %q, %v", step, got, err)
				}
			}
		})
	})
}
