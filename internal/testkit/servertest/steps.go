package servertest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
)

// The steps of a story. Each ends the test if the server refuses it.

// Set sets a queue from the JSON that queue/set takes.
func (s *Server) Set(settings string) client.Queue {
	s.Helper()
	return As[client.Queue](s.Post("queue/set", settings))
}

// Publish publishes the JSON that event/publish takes.
func (s *Server) Publish(event string) client.Published {
	s.Helper()
	return As[client.Published](s.Post("event/publish", event))
}

// Fill gives a queue n deliveries, and returns their ids.
func (s *Server) Fill(queue string, n int) []string {
	s.Helper()
	return s.FillFor("", queue, n)
}

// FillFor is Fill for a tenant.
func (s *Server) FillFor(tenant, queue string, n int) []string {
	s.Helper()
	return s.PublishAll(slices.Repeat([]client.Event{{Queues: []string{queue}, Tenant: tenant, Payload: []byte("1")}}, n))
}

// PublishAll returns the id of each event's first delivery.
func (s *Server) PublishAll(events []client.Event) (ids []string) {
	s.Helper()
	for batch := range slices.Chunk(events, limit.Batch) {
		results, err := s.Client.PublishBatch(s.Context(), batch)
		s.Check(err)
		for _, result := range results {
			if result.Error != nil {
				s.Fatal(result.Error)
			}
			ids = append(ids, result.Deliveries[0].ID)
		}
	}
	return ids
}

// Due takes what is due in a queue now, up to a batch.
func (s *Server) Due(queue string) []client.Lease {
	s.Helper()
	leases, err := s.Client.Consume(s.Context(), client.ConsumeRequest{Queue: queue, Max: limit.Batch})
	s.Check(err)
	return leases
}

// Take takes one lease, and waits up to an hour for it.
func (s *Server) Take(queue string) client.Lease {
	s.Helper()
	for range time.Hour / limit.Wait {
		leases, err := s.Client.Consume(s.Context(), client.ConsumeRequest{Queue: queue, Wait: client.Duration(limit.Wait)})
		if s.Check(err); len(leases) > 0 {
			return leases[0]
		}
	}
	s.Fatalf("queue %s had nothing to take for an hour", queue)
	return client.Lease{}
}

// Settle calls ack, nack, extend or release on a lease. more is the body's other fields, if any.
func (s *Server) Settle(verb string, lease client.Lease, more ...string) Answer {
	s.Helper()
	fields := append([]string{fmt.Sprintf(`"receipt":%q`, lease.Receipt)}, more...)
	return s.Post("queue/"+verb, "{"+strings.Join(fields, ",")+"}")
}

// Ack acks a lease.
func (s *Server) Ack(lease client.Lease, more ...string) client.Settled {
	s.Helper()
	return As[client.Settled](s.Settle("ack", lease, more...))
}

// Nack nacks a lease.
func (s *Server) Nack(lease client.Lease, more ...string) client.Settled {
	s.Helper()
	return As[client.Settled](s.Settle("nack", lease, more...))
}

// Kill fails all that is due in a queue for good, and returns the ids of those deliveries.
func (s *Server) Kill(queue, class string) (ids []string) {
	s.Helper()
	return s.settleAll(queue, func(receipt string) client.Settlement {
		return client.Nack{Receipt: receipt, Kind: client.Permanent, Class: class}
	})
}

func (s *Server) settleAll(queue string, outcome func(receipt string) client.Settlement) (ids []string) {
	s.Helper()
	for leases := s.Due(queue); len(leases) > 0; leases = s.Due(queue) {
		outcomes := make([]client.Settlement, len(leases))
		for i, lease := range leases {
			outcomes[i], ids = outcome(lease.Receipt), append(ids, lease.DeliveryID)
		}
		_, err := s.Client.SettleBatch(s.Context(), outcomes)
		s.Check(err)
	}
	return ids
}

// Redrive starts a redrive. fields is its body without the reason.
func (s *Server) Redrive(queue, fields string) client.Redrive {
	s.Helper()
	return As[client.Redrive](s.Post("queue/dlq/redrive/"+queue, `{"reason":"it is fixed",`+fields+`}`))
}

// Delivery returns a delivery with its history.
func (s *Server) Delivery(id string) client.DeliveryRecord {
	s.Helper()
	return As[client.DeliveryRecord](s.Get("delivery/get/" + id))
}

// Outcomes returns how each attempt at a delivery ended.
func (s *Server) Outcomes(id string) (outcomes []string) {
	s.Helper()
	for _, attempt := range s.Delivery(id).History {
		outcomes = append(outcomes, string(attempt.Outcome))
	}
	return outcomes
}

// Counts returns the counts of a queue.
func (s *Server) Counts(queue string) client.Counts {
	s.Helper()
	return As[client.Queue](s.Get("queue/get/" + queue)).Counts
}

// Tenant returns one at a provider.
func (s *Server) Tenant(provider, name string) client.Tenant {
	s.Helper()
	t, err := s.Client.Tenant(s.Context(), client.TenantRef{Provider: provider, Tenant: name})
	s.Check(err)
	return t
}

// Steer pauses, resumes, probes or resets a tenant.
func (s *Server) Steer(verb, provider, tenant string) client.Tenant {
	s.Helper()
	return As[client.Tenant](s.Post("tenant/"+verb, fmt.Sprintf(`{"provider":%q,"tenant":%q,"reason":"r"}`, provider, tenant)))
}

// Audit returns the audit entries that match, newest first.
func (s *Server) Audit(filter client.AuditFilter) []client.AuditEntry {
	s.Helper()
	return All(s, s.Client.Audit(s.Context(), filter))
}

// Token creates a token from the JSON that token/create takes, and returns its secret.
func (s *Server) Token(grant string) string {
	s.Helper()
	return As[client.NewToken](s.Post("token/create", grant)).Secret
}

// Act does something to a delivery. more is the body's fields besides the reason, if any.
func (s *Server) Act(verb, id string, more ...string) Answer {
	s.Helper()
	return s.Post("delivery/"+verb+"/"+id, "{"+strings.Join(append([]string{`"reason":"r"`}, more...), ",")+"}")
}

// Drain acks all that is due in a queue.
func (s *Server) Drain(queue string) {
	s.Helper()
	s.settleAll(queue, func(receipt string) client.Settlement { return client.Ack{Receipt: receipt} })
}

// Metrics returns what Prometheus would be given.
func (s *Server) Metrics() string {
	s.Helper()
	return s.Do(http.MethodGet, "/metrics", Token, "").OK().Body
}

// Metric returns the value of a series, which must be written as it is in Metrics.
func (s *Server) Metric(series string) float64 {
	s.Helper()
	_, rest, _ := strings.Cut(s.Metrics(), "\n"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		s.Fatalf("the metrics have no %s", series)
	}
	return value
}
