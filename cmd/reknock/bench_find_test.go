package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// BenchmarkFind times an operator's questions to a server process that holds 1,000,000
// delivered and 100,000 dead deliveries, and then the console's pages beside 10,000 more queues. Filling it takes minutes.
func BenchmarkFind(b *testing.B) {
	patience = time.Hour
	b.Run("sqlite", func(b *testing.B) { find(b, newNode(b, storetest.SQLite.New(b))) })
	b.Run("postgres", func(b *testing.B) { find(b, newNode(b, storetest.StartPostgres(b).Location())) })
}

func find(b *testing.B, n *node) {
	key := fillForFinding(n)
	middle := client.Time(time.Now().Add(-time.Minute)).String()
	for _, route := range []string{
		"queue/list", "queue/dlq/groups/q", "queue/dlq/groups/q?maybe_sent=true", "queue/dlq/groups/small",
		"queue/dlq/list/q", "queue/dlq/list/q?class=c1", "queue/dlq/list/q?class=rare", "queue/dlq/list/q?class=none",
		"queue/dlq/list/q?maybe_sent=true", "queue/dlq/list/q?class=c1&maybe_sent=true", "queue/dlq/list/q?entity=n7",
		"queue/dlq/list/q?event_id=e11", "queue/dlq/list/q?class=c1&dead_before=" + middle, "queue/dlq/list/small",
		"delivery/list", "delivery/list?queue=q", "delivery/list?queue=small", "delivery/list?queue=small&state=dead",
		"delivery/list?queue=small&state=delivered", "delivery/list?queue=small&class=c1",
		"delivery/list?state=dead", "delivery/list?state=delivered", "delivery/list?state=cancelled", "delivery/list?queue=q&state=cancelled",
		"delivery/list?queue=q&state=dead", "delivery/list?queue=q&state=retrying", "delivery/list?class=c1", "delivery/list?class=rare",
		"delivery/list?queue=q&class=rare", "delivery/list?queue=q&state=dead&class=rare", "delivery/list?queue=q&state=delivered&class=c1",
		"delivery/list?entity=n7", "delivery/list?queue=q&state=dead&class=c1&entity=n7", "delivery/list?queue=q&event_id=e11", "delivery/list?key=" + key,
		"dlq/groups", "dlq/list", "dlq/list?class=rare", "dlq/list?queues=small,q", "dlq/list?topic=none", "dlq/list?topic=none.*",
	} {
		n.timeAnswers(b, http.DefaultClient, "/v1/"+route)
	}
	for _, most := range []string{"10000", "100000"} {
		n.timeOnce(b, "dlq", "correct", "--jq", "{was: .}", "--id", most, "--limit", most, "--reason", "r", "--yes")
	}
	n.timeOnce(b, "redrive", "--limit", "100000", "--reason", "r", "--dry-run")
	fillWithQueues(n)
	browser := signedIn(n, n.url, servertest.Token)
	for _, page := range []string{
		"/", "/?span=7d", "/alerts", "/queues", "/queues?name=9999", "/queues/q", "/providers", "/providers?name=9999", "/providers/q",
		"/deliveries", "/deliveries?state=dead", "/dlq", "/dlq/q", "/dlq/q?class=c1", "/queue/dlq/redrive?id=q&class=c1",
		"/search?q=n7", "/search?q=" + key, "/search?q=nothing", "/audit", "/audit?actor=nobody", "/redrives", "/schedules",
	} {
		n.timeAnswers(b, browser, page)
	}
}

func (n *node) timeAnswers(b *testing.B, via *http.Client, address string) {
	b.Run(address, func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			times = append(times, n.timeToAnswer(via, address))
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(medianMillis(times), "median-ms")
		b.ReportMetric(slices.Max(times).Seconds()*1000, "worst-ms")
	})
}

func (n *node) timeOnce(b *testing.B, args ...string) {
	cmd, start := command(append(args, "--url", n.url)...), time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	fmt.Println(b.Name(), args, time.Since(start).Round(time.Millisecond))
}

func medianMillis(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}

func (n *node) timeToAnswer(via *http.Client, address string) time.Duration {
	request, err := http.NewRequestWithContext(n.Context(), http.MethodGet, n.url+address, nil)
	n.check(err)
	request.Header.Set("Authorization", "Bearer "+servertest.Token)
	start := time.Now()
	response, err := via.Do(request)
	n.check(err)
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		n.Fatalf("%s answers %s (%v)", address, body, err)
	}
	return time.Since(start)
}

// fillForFinding has every eleventh delivery of queue q die, of one of three causes. What is rare comes
// first, where a list reaches it last: a class, an unknown outcome, and queue small. It returns a key.
func fillForFinding(n *node) (key string) {
	for _, queue := range []string{"small", "q"} {
		_, err := n.SetQueue(n.Context(), client.QueueSettings{Name: queue})
		n.check(err)
	}
	for batch := range 1 + 1_100_000/limit.Batch {
		queue, first := "q", (batch-1)*limit.Batch
		if batch == 0 {
			queue = "small"
		}
		events, outcomes := make([]client.Event, limit.Batch), make([]client.Settlement, limit.Batch)
		for i := range events {
			events[i] = client.Event{ID: fmt.Sprint("e", first+i), Entity: fmt.Sprint("n", (first+i)/5), Queues: []string{queue}, Payload: payload}
		}
		_, err := n.PublishBatch(n.Context(), events)
		n.check(err)
		leases, err := n.Consume(n.Context(), client.ConsumeRequest{Queue: queue, Max: limit.Batch})
		n.check(err)
		for i, lease := range leases {
			outcomes[i], key = outcomeOf(first+i, lease.Receipt), lease.Key
		}
		_, err = n.SettleBatch(n.Context(), outcomes)
		n.check(err)
	}
	q, err := n.Queue(n.Context(), "q")
	if n.check(err); q.Counts != (client.Counts{Delivered: 1_000_000, Dead: 100_000}) {
		n.Fatalf("the queue has %+v", q.Counts)
	}
	return key
}

// fillWithQueues adds 10,000 queues that each have a delivery waiting. One in ten also has one that is dead.
func fillWithQueues(n *node) {
	for i := range 10_000 {
		_, err := n.SetQueue(n.Context(), client.QueueSettings{Name: fmt.Sprint("tenant-", i), Topics: []string{fmt.Sprint("t", i%10)}})
		n.check(err)
	}
	for i := range 11 {
		_, err := n.Publish(n.Context(), client.Event{Topic: fmt.Sprint("t", i%10), Payload: payload})
		n.check(err)
	}
	for i := 0; i < 10_000; i += 10 {
		leases, err := n.Consume(n.Context(), client.ConsumeRequest{Queue: fmt.Sprint("tenant-", i)})
		n.check(err)
		_, err = n.SettleBatch(n.Context(), []client.Settlement{outcomeOf(11*i, leases[0].Receipt)})
		n.check(err)
	}
}

func outcomeOf(i int, receipt string) client.Settlement {
	switch {
	case i%11 != 0:
		return client.Ack{Receipt: receipt}
	case i == 0:
		return client.Nack{Receipt: receipt, Kind: client.Permanent, Class: "rare", MaybeSent: true}
	}
	text := fmt.Sprintf("request %d for order %x was refused by the provider: reason %c", i, i*7919, 'a'+(i+26*limit.Batch)%26)
	return client.Nack{Receipt: receipt, Kind: client.Permanent, Class: fmt.Sprint("c", i%3), Error: text}
}
