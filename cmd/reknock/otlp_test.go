//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/testkit/storetest"
)

// collect starts a collector for all three protocols, which keeps each request as text.
func collect(exported chan<- string) *httptest.Server {
	collector := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		kind := r.Header.Get("Content-Type")
		exported <- kind + " " + r.Header.Get("Api-Key") + " " + string(body)
		if kind == "application/grpc" {
			w.Header().Set("Content-Type", kind)
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
			_, _ = w.Write(make([]byte, 5)) // an empty message
		}
	}))
	collector.Config.Protocols = new(http.Protocols)
	collector.Config.Protocols.SetHTTP1(true)
	collector.Config.Protocols.SetUnencryptedHTTP2(true)
	collector.Start()
	return collector
}

func TestTheStandardVariablesHaveSpansExported(t *testing.T) {
	t.Parallel()
	for protocol, kind := range map[string]string{"": "x-protobuf", "http/json": "json", "grpc": "grpc"} {
		exported := make(chan string, 10)
		collector := collect(exported)
		n := newNode(t, storetest.SQLite.New(t), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol,
			"OTEL_EXPORTER_OTLP_HEADERS=api-key=k", "OTEL_SERVICE_NAME=our-queue")
		n.setQueue()
		_, err := n.Publish(t.Context(), event("e"))
		n.check(err)
		n.check(n.work(t.TempDir(), `test -n "$TRACEPARENT"`, "--limit", "1", "--lease", "1m").wait())
		n.check(n.terminate()) // which exports what is left
		collector.Close()
		close(exported)

		got := <-exported
		for _, want := range []string{"application/" + kind + " k ", "our-queue", "process q", "delivered"} {
			if !strings.Contains(got, want) {
				t.Errorf("%q is missing from %q", want, got)
			}
		}
	}
}
