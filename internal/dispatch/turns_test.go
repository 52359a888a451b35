package dispatch_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/dispatch"
	"github.com/reknock/reknock/internal/server/servertest"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/store/storetest"
)

func TestAQueueThatAsksForJustWhatIsAllowedStillWaitsItsTurn(t *testing.T) {
	db := storetest.SQLite.New(t)
	servertest.RunOn(t, db, func(s *servertest.Server) {
		s.Options.Sender = &recorder{}
		s.Restart()
		s.Post("provider/set", `{"name":"p","max_in_flight":1}`).OK()
		for _, queue := range []string{"quick", "slow"} {
			s.Set(`{"name":"` + queue + `","provider":"p","push":{"webhook":{"url":"http://127.0.0.1/"}}}`)
			s.Publish(`{"queues":["` + queue + `"],"payload":1,"delay":"1m"}`)
			s.Publish(`{"queues":["` + queue + `"],"payload":1,"delay":"1m"}`)
		}
		s.Stop()
		time.Sleep(time.Minute)

		// Without a server, the test decides who comes first.
		log := slog.New(slog.DiscardHandler)
		opened, err := store.Open(s.Context(), store.Options{Location: db, Log: log, Solo: true})
		s.Check(err)
		defer opened.Close()
		d := dispatch.New(opened, nil, log)
		d.WatchDue(func(string, time.Duration) bool { return true })
		claim := func(queue string) []client.Lease {
			c, err := d.ClaimPushes(s.Context(), queue, 1)
			s.Check(err)
			return c.Leases
		}
		first := claim("quick")[0]
		s.Equal(len(claim("slow")), 0)
		_, err = d.Settle(s.Context(), auth.Admin, dispatch.Ack(client.Ack{Receipt: first.Receipt}))
		s.Check(err)
		s.Equal([]int{len(claim("quick")), len(claim("slow"))}, []int{0, 1})
	})
}
