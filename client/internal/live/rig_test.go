package live

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// rig is a real server in virtual time with a queue q, and a client whose requests can be meddled with.
type rig struct {
	*servertest.Server
	sdk *client.Client

	mu     sync.Mutex
	calls  map[string]int
	meddle func(*http.Request) (*http.Response, error)
	log    bytes.Buffer
}

func run(t *testing.T, test func(*rig)) {
	t.Helper()
	t.Parallel()
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		r := &rig{Server: s, calls: map[string]int{}}
		r.sdk = s.NewClient(servertest.Token, client.WithHTTPClient(&http.Client{Transport: r}))
		s.Set(`{"name":"q"}`)
		test(r)
	})
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	r.mu.Lock()
	r.calls[strings.TrimPrefix(request.URL.Path, "/v1/")]++
	meddle := r.meddle
	r.mu.Unlock()
	if meddle != nil {
		return meddle(request)
	}
	return r.Transport().RoundTrip(request)
}

func (r *rig) called(route string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls[route]
}

// through has requests go by way of meddle, or straight to the server for nil.
func (r *rig) through(meddle func(*http.Request) (*http.Response, error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.meddle = meddle
}

// loseAnswer lets the next request to a route arrive, and breaks its connection.
func (r *rig) loseAnswer(route string) {
	r.through(func(request *http.Request) (*http.Response, error) {
		response, err := r.Transport().RoundTrip(request)
		if err != nil || !strings.Contains(request.URL.Path, route) {
			return response, err
		}
		r.through(nil)
		response.Body.Close()
		return nil, &net.OpError{Op: "read", Err: io.ErrUnexpectedEOF}
	})
}

func silence(request *http.Request) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
}

func reply(status int, header http.Header) (*http.Response, error) {
	return &http.Response{StatusCode: status, Header: header, Body: http.NoBody}, nil
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *rig) complaints() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

// work starts a worker on q, and returns once it has nothing to do. stop waits for it.
func (r *rig) work(options client.WorkOptions, handler client.Handler) (stop func()) {
	options.Log = slog.New(slog.NewTextHandler(r, nil))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- r.sdk.Work(ctx, "q", handler, options) }()
	stop = sync.OnceFunc(func() { cancel(); r.Check(<-done) })
	r.Cleanup(stop)
	synctest.Wait()
	return stop
}

func quietly(options client.WorkOptions) client.WorkOptions {
	options.Log = slog.New(slog.DiscardHandler)
	return options
}

func event() client.Event {
	return client.Event{Queues: []string{"q"}, Payload: []byte("1")}
}
