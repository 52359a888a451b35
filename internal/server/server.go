// Package server wires the use cases to a store and to the edges, and runs them.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/reknock/reknock/internal/app/alert"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/chart"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/app/overview"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/app/recovery"
	"github.com/reknock/reknock/internal/app/retention"
	"github.com/reknock/reknock/internal/app/schedule"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/api"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/console"
	"github.com/reknock/reknock/internal/edge/gate"
	"github.com/reknock/reknock/internal/edge/metrics"
	"github.com/reknock/reknock/internal/edge/sqs"
	"github.com/reknock/reknock/internal/edge/tracing"
	"github.com/reknock/reknock/internal/store"
)

// shutdownTime is how long requests and pushes get to finish. It is under the 30 s
// after which Kubernetes kills a process, so that those cut off are still recorded.
const shutdownTime = 25 * time.Second

// spansTime is how long the last spans get after that.
const spansTime = 3 * time.Second

// DefaultAuditRetention is a year, and time to be asked about it.
const DefaultAuditRetention = 400 * 24 * time.Hour

// Options is what a server is started with.
type Options struct {
	DB           string
	Token        string
	Config       Config
	AllowTargets []netip.Prefix
	Log          *slog.Logger
	// AuditRetention is how long audit entries and redrives are kept, if not the default.
	AuditRetention time.Duration
	// Spans, if set, takes a span for each attempt.
	Spans sdk.SpanExporter
	// Sender, if set, makes the pushes in the place of real calls.
	Sender connector.Sender
	// Solo and Rig are those of store.Options.
	Solo bool
	Rig  store.Rig
}

// Server is a store and all that works on it.
type Server struct {
	api.Services
	// Handler answers for the API, the console and SQS clients.
	Handler http.Handler

	store  *store.Store
	sender connector.Sender
	keeper *retention.Keeper
	tracer *tracing.Tracer // or nil
}

// Open opens the store and applies the config. Serve must follow: it closes the store.
func Open(ctx context.Context, o Options) (*Server, error) {
	targets, sources, err := openEdges(o.Config, o.AllowTargets, o.Log)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, store.Options{Location: o.DB, Log: o.Log, Solo: o.Solo, Rig: o.Rig, FollowUp: publish.FollowUp})
	if err != nil {
		return nil, withRemedy(err)
	}
	s := &Server{store: db, sender: cmp.Or[connector.Sender](o.Sender, targets)}
	s.keeper = retention.New(db, cmp.Or(o.AuditRetention, DefaultAuditRetention), o.Log)
	var tracer dispatch.Tracer
	if o.Spans != nil {
		s.tracer = tracing.New(ctx, o.Spans)
		db.Watch(s.tracer.Hear)
		tracer = s.tracer
	}
	publisher := publish.New(db, o.Log)
	intake := connector.NewIntake(sources, publisher, o.Log)
	s.Services = api.Services{
		Tokens:     auth.New(db, o.Token),
		Catalog:    catalog.New(db, targets),
		Targets:    targets,
		Publisher:  publisher,
		Intake:     intake,
		Dispatcher: dispatch.New(db, tracer, o.Log),
		Recovery:   recovery.New(db, o.Log),
		Scheduler:  schedule.New(db, o.Log),
		Alerts:     alert.New(db, o.Log),
		Charts:     chart.New(db, o.Log),
		Metrics:    metrics.New(db, intake.Health, targets.Health, o.Log),
		Ready:      db.Ping,
		Log:        o.Log,
	}
	s.Gate = gate.New(s.Tokens, s.Metrics)
	s.Adopter = connector.NewAdopter(targets, s.Catalog, s.Recovery, publisher)
	s.Handler = sqs.New(s.Services, console.New(s.Services, overview.New(db), api.New(s.Services)))
	if err := s.prepare(ctx, o.Config); err != nil {
		return nil, errors.Join(withRemedy(err), s.close(ctx))
	}
	return s, nil
}

func (s *Server) prepare(ctx context.Context, config Config) error {
	if err := s.declare(ctx, config); err != nil {
		return err
	}
	if err := s.Dispatcher.GrantGrace(ctx); !errors.Is(err, store.ErrFull) {
		return err
	}
	return nil // reads work, and after any outage the grace is given again
}

// ErrDamaged is in the error of a server that has found its store damaged.
var ErrDamaged = store.ErrDamaged

// withRemedy says what to do about an error that keeps the server from running.
func withRemedy(err error) error {
	switch {
	case errors.Is(err, store.ErrDamaged):
		return fmt.Errorf("%w\nThe server does not run on a damaged store. See what is wrong with 'reknock check', and use 'reknock restore' to fill a new one from a backup", err)
	case errors.Is(err, store.ErrFull):
		return fmt.Errorf("%w; free some space, and start the server again", err)
	}
	return err
}

// DB names the database for a log, without any password.
func (s *Server) DB() string { return s.store.String() }

func (s *Server) close(ctx context.Context) error {
	if s.tracer != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), spansTime)
		defer cancel()
		if err := s.tracer.Close(ctx); err != nil {
			s.Log.Warn("the last spans were not exported", "error", err)
		}
	}
	return s.store.Close()
}

func (s *Server) declare(ctx context.Context, config Config) error {
	if err := s.Catalog.DeclareProviders(ctx, config.Providers); err != nil {
		return err
	}
	declared, err := s.Catalog.Declare(ctx, config.Queues)
	for _, name := range declared.Dropped {
		s.Log.Warn("queue is no longer declared in a config file; it stays until it is deleted", "queue", name)
	}
	for _, name := range declared.UnseenSecret {
		s.Log.Warn("queue signs with a secret that nobody has seen; set push.webhook.secrets to verify its calls", "queue", name)
	}
	if err != nil {
		return err
	}
	dropped, err := s.Scheduler.Declare(ctx, config.Schedules)
	for _, name := range dropped {
		s.Log.Warn("schedule is no longer declared in a config file; it is paused, and stays until it is deleted", "schedule", name)
	}
	return err
}

// Serve answers on listener and does the background work until ctx ends, or the store is
// found damaged. Then it answers the long polls, lets requests and pushes finish, and closes the store.
func (s *Server) Serve(ctx context.Context, listener net.Listener) (err error) {
	defer func() { err = errors.Join(err, s.close(ctx)) }()
	defer s.Targets.Close()

	runner := connector.Start(s.Catalog, s.Dispatcher, s.sender, s.Log)
	ctx, stop := context.WithCancel(ctx)
	var work sync.WaitGroup
	for _, run := range []func(context.Context){
		s.Dispatcher.Run, s.Recovery.Run, s.Scheduler.Run, s.Alerts.Run, s.Charts.Run, s.keeper.Run, s.keeper.RunRecords, s.Intake.Run, s.Targets.Run, s.Adopter.Run,
	} {
		work.Go(func() { run(ctx) })
	}
	work.Go(func() { s.Recovery.RunAutomatic(ctx, s.Catalog) })
	work.Go(func() { s.Dispatcher.RunMaxWait(ctx, s.Catalog) })
	if s.Intake.Any() {
		work.Go(func() { s.Alerts.WatchSources(ctx, s.Intake.Troubles) })
	}

	web := s.httpServer()
	work.Go(func() {
		defer stop()
		if served := web.Serve(listener); !errors.Is(served, http.ErrServerClosed) {
			err = served
		}
	})
	var damage error
	select {
	case <-ctx.Done():
	case damage = <-s.store.Damaged():
		s.Log.Error("the store is damaged", "db", s.DB(), "error", damage)
		stop()
	}
	s.shutDown(context.WithoutCancel(ctx), web, runner)
	work.Wait()
	if err := s.Charts.Flush(ctx); err != nil {
		s.Log.Warn("the last counts were not written", "error", err)
	}
	return errors.Join(withRemedy(damage), err)
}

func (s *Server) shutDown(ctx context.Context, web *http.Server, runner *connector.Runner) {
	s.Log.Info("shutting down")
	ctx, cancel := context.WithTimeout(ctx, shutdownTime)
	defer cancel()
	var pushes sync.WaitGroup
	pushes.Go(func() { runner.Stop(ctx) })
	if web.Shutdown(ctx) != nil {
		s.Log.Warn("some requests did not finish in time", "error", web.Close())
	}
	pushes.Wait()
}

func (s *Server) httpServer() *http.Server {
	web := &http.Server{
		Handler:           s.Handler,
		ConnState:         newConnections(limit.Connections).track,
		MaxHeaderBytes:    limit.Head,
		ReadHeaderTimeout: limit.Stall,
		ReadTimeout:       limit.Transfer,
		WriteTimeout:      limit.Wait + 2*limit.Transfer, // from the request's start: its body, a long poll, the answer
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	// This runs once the listener is closed, so a worker that is answered cannot poll again in a loop.
	web.RegisterOnShutdown(s.Dispatcher.Drain)
	web.RegisterOnShutdown(s.Recovery.Drain)
	return web
}
