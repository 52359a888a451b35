package main

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

var plotFile = flag.String("plot", "", "where BenchmarkPace or BenchmarkTenants writes its plot")

const acceptTime = 20 * time.Millisecond

// endpoint is a provider on loopback. status gets the seconds since the first call, and how many others it is serving.
type endpoint struct {
	status     func(now float64, serving int) int
	retryAfter string

	mu      sync.Mutex
	serving int
	calls   []servertest.Call
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	e.mu.Lock()
	e.calls = append(e.calls, servertest.Call{At: time.Now()})
	call := &e.calls[len(e.calls)-1]
	status := e.status(call.At.Sub(e.calls[0].At).Seconds(), e.serving)
	call.Accepted = status == http.StatusOK
	e.serving++
	if call.Accepted {
		e.mu.Unlock()
		time.Sleep(acceptTime)
		e.mu.Lock()
	} else if e.retryAfter != "" {
		w.Header().Set("Retry-After", e.retryAfter)
	}
	e.serving--
	e.mu.Unlock()
	w.WriteHeader(status)
}

func throttledUnless(admitted bool) int {
	if admitted {
		return http.StatusOK
	}
	return http.StatusTooManyRequests
}

func behindBucket(rate, burst float64) *endpoint {
	bucket := &servertest.Bucket{Rate: rate, Burst: burst}
	return &endpoint{status: func(float64, int) int { return throttledUnless(bucket.Admit()) }}
}

func behindWindow(perSecond int) *endpoint {
	used := map[int]int{}
	return &endpoint{status: func(now float64, _ int) int {
		used[int(now)]++
		return throttledUnless(used[int(now)] <= perSecond)
	}}
}

func (e *endpoint) downBetween(from, to float64) *endpoint {
	status := e.status
	e.status = func(now float64, serving int) int {
		if now >= from && now < to {
			return http.StatusServiceUnavailable
		}
		return status(now, serving)
	}
	return e
}

func atOnce(most int) *endpoint {
	return &endpoint{status: func(_ float64, serving int) int { return throttledUnless(serving < most) }}
}

// BenchmarkPace pushes a backlog from server processes to an endpoint whose limit they are not told, 50 at a time.
func BenchmarkPace(b *testing.B) {
	patience = time.Hour
	asking := func() *endpoint { e := behindBucket(100, 10); e.retryAfter = "1"; return e }
	for _, scenario := range []struct {
		name, told string
		endpoint   *endpoint
		nodes      int // on PostgreSQL, or 0 for one on SQLite
		deliveries int
		ideal      float64 // seconds
	}{
		{"untold", "", behindBucket(100, 10), 0, 2000, 19.9},
		{"retry-after", "", asking(), 0, 2000, 19.9},
		{"told", "100/s", behindBucket(100, 10), 0, 2000, 19.9},
		{"outage", "", atOnce(50).downBetween(0, 30), 0, 1000, 30.4},
		{"5-a-second", "", behindBucket(5, 2), 0, 75, 14.6},
		{"1000-a-second", "", behindBucket(1000, 100), 0, 15000, 14.9},
		{"fixed-window", "", behindWindow(100), 0, 1500, 14},
		{"10-at-once", "", atOnce(10), 0, 7500, 15},
		{"no-limit", "", atOnce(50), 0, 15000, 6},
		{"no-limit-postgres", "", atOnce(50), 1, 15000, 6},
		{"untold-three-nodes", "", behindBucket(100, 10), 3, 2000, 19.9},
		{"10-at-once-three-nodes", "", atOnce(10), 3, 7500, 15},
	} {
		b.Run(scenario.name, func(b *testing.B) {
			calls := pushBacklog(b, scenario.endpoint, scenario.nodes, scenario.deliveries, scenario.told)
			took := (calls[len(calls)-1].At.Sub(calls[0].At) + acceptTime).Seconds()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took, "s")
			b.ReportMetric(took/scenario.ideal, "×ideal")
			b.ReportMetric(float64(len(calls)), "calls")
		})
	}
	b.Run("plot", func(b *testing.B) {
		if *plotFile == "" {
			b.Skip("no -plot file was named")
		}
		calls := pushBacklog(b, behindBucket(100, 10).downBetween(15, 27), 0, 2800, "")
		svg := plot(210, panel{title: "calls a second", calls: calls, most: 150, limit: 100, downFrom: 15, downTo: 27, trouble: "outage"})
		if err := os.WriteFile(*plotFile, svg, 0o644); err != nil {
			b.Fatal(err)
		}
	})
}

func pushBacklog(b *testing.B, e *endpoint, nodes, deliveries int, told string) []servertest.Call {
	target := httptest.NewServer(e)
	defer target.Close()
	db := storetest.SQLite.New(b)
	if nodes > 0 {
		db = storetest.StartPostgres(b).Location()
	}
	n := newNode(b, db)
	for range nodes - 1 {
		newNode(b, db)
	}
	rate, _ := client.ParseRate(told) // none for ""
	_, err := n.SetProvider(b.Context(), client.ProviderSettings{Name: "q", Rate: rate, MaxInFlight: 50})
	n.check(err)
	_, err = n.SetQueue(b.Context(), client.QueueSettings{
		Name: "q", Retry: client.Retry{MaxAttempts: 5, Base: client.Duration(time.Second)}, Push: &client.Push{Webhook: client.Webhook{URL: target.URL}},
	})
	n.check(err)
	n.fill(deliveries, client.Event{Queues: []string{"q"}, Payload: payload})
	for q := (client.Queue{}); q.Counts.Delivered < deliveries; time.Sleep(250 * time.Millisecond) {
		q, err = n.Queue(b.Context(), "q")
		if n.check(err); q.Counts.Dead > 0 {
			b.Fatalf("%d died", q.Counts.Dead)
		}
	}
	return e.calls
}

func (n *node) fill(count int, event client.Event) {
	for ; count > 0; count -= limit.Batch {
		results, err := n.PublishBatch(n.Context(), slices.Repeat([]client.Event{event}, min(count, limit.Batch)))
		if n.check(err); results[0].Error != nil {
			n.Fatal(results[0].Error)
		}
	}
}

// BenchmarkClaimBesideHeldWork times claims on two server processes in turn. One is empty. The other holds
// 500,000 deliveries behind a blocked key in the same queue, and 500,000 behind a provider that is down.
func BenchmarkClaimBesideHeldWork(b *testing.B) {
	patience = time.Hour
	b.Run("sqlite", func(b *testing.B) {
		claimBesideHeldWork(b, newNode(b, storetest.SQLite.New(b)), newNode(b, storetest.SQLite.New(b)))
	})
	b.Run("postgres", func(b *testing.B) {
		claimBesideHeldWork(b, newNode(b, storetest.StartPostgres(b).Location()), newNode(b, storetest.StartPostgres(b).Location()))
	})
}

func claimBesideHeldWork(b *testing.B, empty, full *node) {
	unavailable := httptest.NewServer(atOnce(0).downBetween(0, time.Hour.Seconds()))
	defer unavailable.Close()
	for _, n := range []*node{empty, full} {
		_, err := n.SetQueue(b.Context(), client.QueueSettings{Name: "q"})
		n.check(err)
	}
	_, err := full.SetQueue(b.Context(), client.QueueSettings{Name: "down", Push: &client.Push{Webhook: client.Webhook{URL: unavailable.URL}}})
	full.check(err)
	full.fill(1, client.Event{Queues: []string{"q"}, Payload: payload, OrderKey: "k", Delay: client.Duration(time.Hour)})
	full.fill(500_000, client.Event{Queues: []string{"q"}, Payload: payload, OrderKey: "k"})
	full.fill(500_000, client.Event{Queues: []string{"down"}, Payload: payload})

	times := map[*node][]time.Duration{}
	for b.Loop() {
		for _, n := range []*node{empty, full} {
			n.fill(batchSize, client.Event{Queues: []string{"q"}, Payload: payload})
			start := time.Now()
			acked, err := ackBatch(b.Context(), n.Client)
			if times[n] = append(times[n], time.Since(start)); err != nil || acked != batchSize {
				b.Fatalf("%d were acked (%v)", acked, err)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(times[empty]), "ms-when-empty")
	b.ReportMetric(medianMillis(times[full]), "ms-beside-held")
}
