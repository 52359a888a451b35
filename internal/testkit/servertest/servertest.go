// Package servertest runs a whole server inside a test: the real routes, use cases
// and store, reached over HTTP through pipes in memory.
package servertest

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/server"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// Token is the admin token of every test server.
const Token = "a-token-for-tests-only"

const baseURL = "http://reknock.test"

// Server is a server and the test that it belongs to. Its helpers fail that test.
type Server struct {
	*testing.T
	Client *client.Client
	// Options are those of the next Start.
	Options server.Options

	// Header goes with each request.
	Header http.Header

	http  *http.Client
	pipes atomic.Pointer[listener]
	token string // if not the admin's
	log   logBuffer
	stop  func()
	ended chan error // holds what Serve has returned, until that is asked for
}

// Run runs test on each kind of store, against a fresh server in virtual time: time.Sleep
// returns at once, and no timer fires until every goroutine has run as far as it can.
func Run(t *testing.T, test func(*Server)) {
	t.Helper()
	storetest.Each(t, func(t *testing.T, db string) { RunOn(t, db, test) })
}

// RunOn is Run on one database.
func RunOn(t *testing.T, db string, test func(*Server)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(start(t, db, true)) })
}

// RunLive is Run in real time, for a server that pushes to sockets on loopback.
func RunLive(t *testing.T, test func(*Server)) {
	t.Helper()
	storetest.Each(t, func(t *testing.T, db string) { test(Node(t, db)) })
}

// Node starts a server in real time, on a database that others may share.
func Node(t *testing.T, db string) *Server {
	t.Helper()
	return start(t, db, false)
}

func start(t *testing.T, db string, solo bool) *Server {
	s := &Server{T: t}
	s.Options = server.Options{
		DB:           db,
		Solo:         solo,
		Token:        Token,
		AllowTargets: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")},
		Log:          slog.New(slog.NewJSONHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		return s.pipes.Load().dial(ctx, network, address)
	}
	s.http = &http.Client{Transport: withHeader{&http.Transport{DialContext: dial}, &s.Header}}
	s.Client = s.NewClient(Token, client.WithRetries(0), client.WithTimeout(2*time.Minute))
	s.Start()
	t.Cleanup(s.showTrouble)
	t.Cleanup(s.Stop)
	return s
}

// NewClient returns a client that reaches the server also after a restart.
func (s *Server) NewClient(token string, options ...client.Option) *client.Client {
	return client.New(baseURL, token, append([]client.Option{client.WithHTTPClient(s.http)}, options...)...)
}

// Transport is the way to the server, for a test that would meddle with it.
func (s *Server) Transport() http.RoundTripper { return s.http.Transport }

// Dial connects, for a test that speaks HTTP by itself.
func (s *Server) Dial() net.Conn {
	s.Helper()
	conn, err := s.pipes.Load().dial(s.Context(), "", "")
	s.Check(err)
	s.Cleanup(func() { conn.Close() })
	return conn
}

// OnLoopback returns a URL for other programs, which a server in virtual time must not be given.
func (s *Server) OnLoopback() string {
	proxy := &httputil.ReverseProxy{
		Transport:    s.Transport(),
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", r.In.Host },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Or the start of a long answer closes the request's body under the transport, which then cuts that answer off.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	}))
	s.Cleanup(front.Close)
	return front.URL
}

// showTrouble adds the server's own errors to the log of a test that has failed.
func (s *Server) showTrouble() {
	for line := range strings.Lines(s.Logged()) {
		if s.Failed() && strings.Contains(line, `"level":"ERROR"`) {
			s.Log(line)
		}
	}
}

// Start starts a server that was stopped, on the same database.
func (s *Server) Start() {
	s.Helper()
	opened, err := server.Open(s.Context(), s.Options)
	s.Check(err)
	pipes := newListener()
	s.pipes.Store(pipes)

	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- opened.Serve(ctx, pipes); close(ended) }()
	s.stop, s.ended = cancel, ended
}

// Stop shuts the server down as SIGTERM would, and waits for that.
func (s *Server) Stop() {
	s.Helper()
	if s.Options.Solo {
		synctest.Wait() // or net/http may find a connection not yet idle, and its next look moves the clock
	}
	s.stop()
	if err := <-s.ended; err != nil {
		s.Error(err)
	}
}

// Failure waits a minute for the server to stop by itself, and returns why it did.
func (s *Server) Failure() error {
	select {
	case err := <-s.ended:
		return err
	case <-time.After(time.Minute):
		return nil
	}
}

// After runs f beside the test, once d has passed. Call what it returns to wait for f: what f causes, such as
// a poll that wakes, may be seen before f has its own answer.
func (s *Server) After(d time.Duration, f func()) (wait func()) {
	done := make(chan struct{})
	time.AfterFunc(d, func() {
		defer close(done)
		f()
	})
	return func() { <-done }
}

// Restart is Stop, then Start.
func (s *Server) Restart() {
	s.Helper()
	s.Stop()
	s.Start()
}

// Logged returns all that the server has logged, at every level, as JSON Lines.
func (s *Server) Logged() string {
	s.log.Lock()
	defer s.log.Unlock()
	return s.log.text.String()
}

type logBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}
