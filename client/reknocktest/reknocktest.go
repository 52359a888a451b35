// Package reknocktest starts a real Reknock server for a test. It runs inside the
// test's process on a temporary SQLite file, so nothing has to be installed.
package reknocktest

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/server"
)

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}

// Server is a running server, and a client of it with the admin token.
type Server struct {
	*client.Client
	URL, Token string

	tb      testing.TB
	options server.Options
	address string
	stop    func() error
}

// Option changes how a Server starts.
type Option func(*Server)

// WithConfig gives the server a config file with this YAML.
func WithConfig(yaml string) Option {
	return func(s *Server) {
		s.tb.Helper()
		path := filepath.Join(s.tb.TempDir(), "reknock.yaml")
		s.check(os.WriteFile(path, []byte(yaml), 0o600))
		config, err := server.LoadConfig(path, loopback)
		s.check(err)
		s.options.Config = config
	}
}

// Start starts a server on a free port of loopback, to which it may also push. It stops
// when the test ends. Its warnings go to the test's log.
func Start(tb testing.TB, options ...Option) *Server {
	tb.Helper()
	s := &Server{tb: tb, Token: rand.Text(), address: "127.0.0.1:0"}
	s.options = server.Options{
		DB: filepath.Join(tb.TempDir(), "reknock.db"), Token: s.Token, AllowTargets: loopback,
		Log: slog.New(slog.NewTextHandler(tb.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	for _, option := range options {
		option(s)
	}
	s.start()
	tb.Cleanup(s.Stop)
	s.URL = "http://" + s.address
	s.Client = client.New(s.URL, s.Token)
	return s
}

func (s *Server) start() {
	s.tb.Helper()
	listener, err := net.Listen("tcp", s.address)
	s.check(err)
	opened, err := server.Open(context.Background(), s.options)
	if err != nil {
		listener.Close()
		s.check(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- opened.Serve(ctx, listener) }()
	s.address, s.stop = listener.Addr().String(), sync.OnceValue(func() error { cancel(); return <-served })
}

// Stop shuts the server down as SIGTERM would, and keeps its data for Restart.
func (s *Server) Stop() {
	s.tb.Helper()
	s.check(s.stop())
}

// Restart stops the server if it runs, and starts it again at the same URL.
func (s *Server) Restart() {
	s.tb.Helper()
	s.Stop()
	s.start()
}

func (s *Server) check(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatal("reknocktest: ", err)
	}
}
