//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/store/storetest"
)

func TestTheStandardVariablesHaveSpansExported(t *testing.T) {
	t.Parallel()
	exported := make(chan string, 10)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		exported <- r.URL.Path + " " + r.Header.Get("Api-Key") + " " + string(body)
	}))
	defer collector.Close()
	n := newNode(t, storetest.SQLite.New(t), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_HEADERS=api-key=k", "OTEL_SERVICE_NAME=our-queue")
	n.setQueue()
	_, err := n.Publish(t.Context(), event("e"))
	n.check(err)
	n.check(n.work(t.TempDir(), `test -n "$TRACEPARENT"`, "--count", "1").wait())
	n.check(n.terminate()) // which exports what is left
	collector.Close()
	close(exported)

	got := <-exported
	for _, want := range []string{"/v1/traces k ", "our-queue", "process q", "delivered"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from %q", want, got)
		}
	}
}
