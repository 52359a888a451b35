package retention_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

const day = 24 * time.Hour

func TestAnIdleServerRemovesWhatHasEndedAndCountsIt(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retention":"1h"}`)
		s.Set(`{"name":"other","retention":"2h"}`)
		id := s.Publish(`{"id":"e","queues":["q"],"payload":1}`).Deliveries[0].ID
		s.Act("correct", id, `"payload":2`).OK()
		s.Fill("q", 1200) // more than two steps
		s.Fill("other", 1)
		s.Drain("q")
		s.Drain("other")
		time.Sleep(time.Hour - time.Second)
		s.Equal(s.Counts("q").Delivered, 1201)
		time.Sleep(time.Minute)

		s.Equal([]client.Counts{s.Counts("q"), s.Counts("other")}, []client.Counts{{}, {Delivered: 1}})
		s.Equal(s.Metric(`reknock_removed_total{queue="q"}`), 1201.0)
		s.Get("delivery/payload/" + id).Refused(client.CodeNotFound)
		s.Get("event/get?id=e").Refused(client.CodeNotFound)
		s.Equal(len(s.Audit(client.AuditFilter{DeliveryID: id})), 1)
		s.Equal(s.Publish(`{"id":"e","queues":["q"],"payload":3}`).Duplicate, false)

		s.Set(`{"name":"other","retention":"1s"}`)
		time.Sleep(time.Minute)
		s.Equal(s.Counts("other"), client.Counts{})
	})
}

func TestLiveAndDeadWorkStaysAndKeepsItsEvent(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		queues := []string{"acked", "dead", "paused", "waiting"}
		for _, name := range queues {
			s.Set(fmt.Sprintf(`{"name":%q,"topics":["t"],"retention":"1s"}`, name))
		}
		e := s.Publish(`{"id":"e","topic":"t","payload":"kept"}`)
		s.Drain("acked")
		s.Kill("dead", "bug")
		s.Act("pause", e.Deliveries[2].ID).OK()
		endings := []func(){
			func() {},
			func() { s.Act("cancel", e.Deliveries[2].ID).OK() },
			func() { s.Drain("waiting") },
		}
		for i, end := range endings {
			end()
			time.Sleep(day)
			s.Equal(len(servertest.As[client.EventRecord](s.Get("event/get?id=e")).Deliveries), 3-i)
		}
		s.Equal(s.Publish(`{"id":"e","topic":"t","payload":"kept"}`).Duplicate, true)
		s.Redrive("dead", `"limit":1`)
		lease := s.Take("dead")
		s.Equal(string(lease.Payload), `"kept"`)
		s.Ack(lease)
		time.Sleep(time.Minute)
		s.Get("event/get?id=e").Refused(client.CodeNotFound)
		s.Settle("ack", lease).Refused(client.CodeStaleReceipt)
	})
}

func TestRecordsHaveTheirOwnTimes(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		after := func(d time.Duration) {
			s.Stop()
			time.Sleep(d)
			s.Start()
			time.Sleep(time.Minute)
		}
		s.Set(`{"name":"q"}`)
		s.Fill("q", 600)
		s.Kill("q", "bug")
		s.Redrive("q", `"id":"r","limit":600`)
		stillDead := s.Take("q")
		s.Nack(stillDead, `"kind":"permanent"`)
		s.Drain("q")
		s.Set(`{"name":"deleted","retention":"1s"}`)
		orphan := s.Fill("deleted", 1)[0]
		s.Post("queue/delete/deleted", `{"reason":"r","force":true}`).OK()
		s.Publish(`{"id":"unrouted","topic":"t","payload":1,"allow_unrouted":true}`)
		chart := "chart/get?span=1m&until=" + client.Time(time.Now()).String()

		after(6 * day)
		s.Contains(s.Get(chart).Body, `"published":601`)
		after(23 * day)
		s.Contains(s.Get(chart).Body, `"published":0`)
		s.Get("event/get?id=unrouted").OK()
		s.Get("delivery/get/" + orphan).OK()
		after(370 * day)
		s.Get("event/get?id=unrouted").Refused(client.CodeNotFound)
		s.Get("delivery/get/" + orphan).Refused(client.CodeNotFound)
		s.Equal(len(s.Audit(client.AuditFilter{RedriveID: "r"})), 600)
		s.Get("redrive/get/r").OK()

		time.Sleep(2 * day)
		left := s.Audit(client.AuditFilter{})
		s.Equal([]any{len(left), left[0].DeliveryID}, []any{1, stillDead.DeliveryID})
		s.Get("redrive/get/r").Refused(client.CodeNotFound)
	})
}

// On PostgreSQL this is vacuum's work, which takes real time.
func TestASteadyLoadGivesASteadyFile(t *testing.T) {
	t.Parallel()
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		s.Set(`{"name":"q","topics":["t"],"retention":"1s"}`)
		var sizes []float64
		for range 8 {
			s.Fill("q", 200)
			for range 6 { // more bytes than a step takes
				s.Publish(`{"topic":"t","payload":"` + strings.Repeat("x", 800_000) + `"}`)
			}
			s.Drain("q")
			time.Sleep(time.Minute)
			sizes = append(sizes, s.Metric("reknock_store_bytes"))
		}
		if sizes[0] < 4e6 || sizes[7] > 1.01*sizes[1] {
			s.Errorf("the file's sizes were %.0f", sizes)
		}
	})
}
