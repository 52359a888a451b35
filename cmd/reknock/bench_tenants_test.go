package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// BenchmarkTenants has a server with default settings push for three kinds of tenant to one endpoint, and plots the calls of each.
func BenchmarkTenants(b *testing.B) {
	const seconds, revokedFrom, revokedTo = 40, 10, 25
	patience = time.Hour
	healthy, limited := atOnce(1000), behindBucket(40, 4)
	revoked := &endpoint{status: func(now float64, _ int) int {
		if now >= revokedFrom && now < revokedTo {
			return http.StatusUnauthorized
		}
		return http.StatusOK
	}}
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind, _, _ := strings.Cut(r.Header.Get("Reknock-Tenant"), "-")
		map[string]*endpoint{"healthy": healthy, "limited": limited, "revoked": revoked}[kind].ServeHTTP(w, r)
	}))
	defer target.Close()
	n := newNode(b, storetest.SQLite.New(b))
	_, err := n.SetQueue(b.Context(), client.QueueSettings{Name: "q", Push: &client.Push{Webhook: client.Webhook{URL: target.URL}}})
	n.check(err)
	of := func(tenant string) client.Event {
		return client.Event{Queues: []string{"q"}, Tenant: tenant, Payload: payload}
	}
	n.fill(3000, of("limited"))
	tick := time.Tick(time.Second / 20)
	for i := range 20 * seconds {
		<-tick
		n.fill(3, of(fmt.Sprint("healthy-", i%20)))
		n.fill(1, of("revoked"))
	}
	n.kill()
	target.Close()
	b.ReportMetric(0, "ns/op")
	if *plotFile != "" {
		n.check(os.WriteFile(*plotFile, plot(90,
			panel{title: "calls a second: twenty healthy tenants", calls: healthy.calls, most: 90},
			panel{title: "one with a backlog, and a limit that it was not told", calls: limited.calls, most: 90, limit: 40},
			panel{title: "one whose key is revoked, and later mended", calls: revoked.calls, most: 90, downFrom: revokedFrom, downTo: revokedTo, trouble: "401"},
		), 0o644))
	}
}
