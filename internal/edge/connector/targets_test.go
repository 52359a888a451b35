package connector_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/connector/smtp"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/server"
	"github.com/reknock/reknock/internal/testkit/sandbox"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// driver answers every ping, and sends as it is told.
type driver func(context.Context, connector.Outgoing) error

func (d driver) Dial(context.Context) (connector.Conn, error)         { return d, nil }
func (d driver) Send(ctx context.Context, m connector.Outgoing) error { return d(ctx, m) }
func (driver) Check(client.Destination) error                         { return nil }
func (driver) Secrets() []string                                      { return nil }
func (driver) Ping(context.Context) error                             { return nil }
func (driver) Broken() bool                                           { return false }
func (driver) Close()                                                 {}

// through has queue q push through d, in the place of the mail server that the config names. It returns that connector's state.
func through(s *servertest.Server, d driver, queue string) (state func() string) {
	port, err := sandbox.FreePort()
	s.Check(err)
	mail := &smtp.Settings{Endpoint: connector.Endpoint{URL: fmt.Sprint("smtp://127.0.0.1:", port)}, From: "shop@example.com"}
	targets := connector.NewTargets(nil, []connector.Connector{{Name: "c", Driver: d}}, slog.New(slog.DiscardHandler))
	go targets.Run(s.Context())
	s.Options.Config.Connectors, s.Options.Sender = []server.ConnectorSettings{{Name: "c", SMTP: mail}}, targets
	s.Restart()
	s.Set(`{"name":"q",` + queue + `}`)
	return func() string { return targets.Health(auth.Server)[0].State }
}

const toConnector = `"push":{"connector":{"name":"c"}}`

func TestASlowConfirmIsWaitedFor(t *testing.T) {
	for _, c := range []struct {
		queue       string
		patient     bool
		takes, ends time.Duration
		outcome     string
	}{
		{toConnector, true, 20 * time.Second, 20 * time.Second, "delivered"},
		{toConnector, true, 10 * time.Minute, 10 * time.Minute, "delivered"},
		{toConnector, true, time.Hour, 10*time.Minute + 15*time.Second, "unavailable"},
		{toConnector, false, 20 * time.Second, 15 * time.Second, "unavailable"},
		{`"timeout":"1m",` + toConnector, true, time.Hour, 55 * time.Second, "unavailable"},
		{`"push":{"connector":{"name":"c","timeout":"2s"}}`, true, 20 * time.Second, 2 * time.Second, "unavailable"},
	} {
		servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
			through(s, func(ctx context.Context, m connector.Outgoing) error {
				if c.patient {
					ctx = m.Patience(nil)
				}
				if taking(ctx, c.takes).Failure != nil {
					return connector.MaybeSent(ctx.Err())
				}
				return nil
			}, c.queue+`,"on_unknown":"hold"`)
			id := s.Fill("q", 1)[0]
			countsAfter(s, c.ends+time.Second, "q")
			a := s.Delivery(id).History[0]
			s.Equal([]any{s.Outcomes(id), a.FinishedAt.Std().Sub(a.StartedAt.Std())}, []any{[]string{c.outcome}, c.ends})
		})
	}
}

func TestAnUnsureRefusalKillsOneMessageAndNoBacklog(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		var refusesAll atomic.Bool
		state := through(s, func(_ context.Context, m connector.Outgoing) error {
			if refusesAll.Load() || string(m.Body) == `"bad"` {
				return connector.Refusal(delivery.Permanent, "smtp_554", "refused").With(connector.Unknown)
			}
			return nil
		}, toConnector)
		for range 4 {
			bad := s.Publish(`{"queues":["q"],"payload":"bad"}`).Deliveries[0].ID
			countsAfter(s, time.Minute, "q")
			s.Fill("q", 1)
			synctest.Wait()
			s.Equal([]any{s.Outcomes(bad), state()}, []any{[]string{"transient", "permanent"}, client.SourceHealthy})
		}

		refusesAll.Store(true)
		s.Fill("q", 50)
		for range 12 {
			s.Equal([]any{countsAfter(s, 10*time.Minute+time.Second, "q").Dead, state()}, []any{4, client.SourceDown})
		}
		refusesAll.Store(false)
		s.Equal([]any{countsAfter(s, time.Hour, "q"), state()}, []any{client.Counts{Delivered: 54, Dead: 4}, client.SourceHealthy})
	})
}

func TestAFailureIsForgottenOnceNothingMoreIsSent(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		state := through(s, func(context.Context, connector.Outgoing) error {
			return connector.Refusal(delivery.Unavailable, connector.ClassUnroutable, "no such queue")
		}, toConnector+`,"retry":{"max_attempts":1}`)
		s.Fill("q", 1)
		countsAfter(s, 2*time.Second, "q")
		s.Equal(state(), client.SourceDown)
		countsAfter(s, 6*time.Minute, "q")
		s.Equal(state(), client.SourceHealthy)
	})
}

func TestARefusalThatIsLikelyTheMessagesKillsOnlyTheFirstOfABacklog(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		through(s, func(context.Context, connector.Outgoing) error {
			return connector.Refusal(delivery.Permanent, "smtp_554", "spam").With(connector.Likely)
		}, toConnector)
		s.Fill("q", 50)
		s.Equal(countsAfter(s, time.Hour, "q").Dead, 2)
	})
}

func TestPushesThatAreOnlyThrottledOrHangAreNotHealthy(t *testing.T) {
	for _, send := range []driver{
		func(context.Context, connector.Outgoing) error {
			return connector.Refusal(delivery.Throttled, "smtp_454", "slow down")
		},
		func(_ context.Context, m connector.Outgoing) error {
			<-m.Patience(nil).Done()
			return context.DeadlineExceeded
		},
	} {
		servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
			state := through(s, send, toConnector)
			s.Fill("q", 5)
			for _, want := range []string{client.SourceHealthy, client.SourceDown, client.SourceDown} {
				countsAfter(s, 55*time.Second, "q")
				s.Equal(state(), want)
			}
		})
	}
}
