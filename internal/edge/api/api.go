// Package api is the HTTP edge: it reads a request that the gate has let in, calls one use
// case and writes the answer. The routes also make up the OpenAPI document.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/alert"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/chart"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/app/recovery"
	"github.com/reknock/reknock/internal/app/schedule"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/gate"
	"github.com/reknock/reknock/internal/edge/metrics"
)

// Services is all that the routes call.
type Services struct {
	Gate       *gate.Gate
	Tokens     *auth.Tokens
	Catalog    *catalog.Catalog
	Publisher  *publish.Publisher
	Intake     *connector.Intake
	Targets    *connector.Targets
	Adopter    *connector.Adopter
	Dispatcher *dispatch.Dispatcher
	Recovery   *recovery.Recovery
	Scheduler  *schedule.Scheduler
	Alerts     *alert.Monitor
	Charts     *chart.Recorder
	Metrics    *metrics.Metrics
	Ready      func(context.Context) error
	Log        *slog.Logger
}

type api struct {
	Services
	mux *http.ServeMux
	doc *document
}

// Routes serves the API.
type Routes struct {
	*http.ServeMux
	Document *huma.OpenAPI
}

// Owns reports whether a path is the API's, be it that of a route or a mistake for one.
func (r Routes) Owns(path string) bool {
	return strings.HasPrefix(path, "/v1/") || r.Document.Paths[path] != nil
}

// New returns all routes.
func New(services Services) Routes {
	a := &api{Services: services, mux: http.NewServeMux(), doc: newDocument()}
	a.queueRoutes()
	a.queueActionRoutes()
	a.providerRoutes()
	a.providerActionRoutes()
	a.tenantRoutes()
	a.tenantActionRoutes()
	a.eventRoutes()
	a.followUpRoutes()
	a.consumeRoute()
	a.settleRoutes()
	a.onceRoutes()
	a.findRoutes()
	a.actionRoutes()
	a.privacyRoutes()
	a.dlqRoutes()
	a.acrossRoutes()
	a.bulkRoutes()
	a.adoptRoutes()
	a.redriveRoutes()
	a.progressRoutes()
	a.scheduleRoutes()
	a.scheduleActionRoutes()
	a.watchRoutes()
	a.tokenRoutes()
	a.serverRoutes()
	a.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		a.Fail(w, r, refuse.NotFound("route", r.URL.Path, "/openapi.json lists them"))
	})
	return Routes{a.mux, a.doc.OpenAPI}
}

func (a *api) serverRoutes() {
	a.open("/healthz", "Check that the process runs", func(w http.ResponseWriter, _ *http.Request) error {
		return write(w, status{"ok"})
	})
	a.open("/readyz", "Check that the server can reach its store", func(w http.ResponseWriter, r *http.Request) error {
		if err := a.Ready(r.Context()); err != nil {
			return err
		}
		return write(w, status{"ready"})
	})
	a.open("/openapi.json", "Get this document", func(w http.ResponseWriter, _ *http.Request) error {
		return write(w, a.doc)
	})

	scrape := promhttp.HandlerFor(a.Metrics, promhttp.HandlerOpts{})
	a.doc.addPlain("/metrics", "Get metrics in the Prometheus format", client.ScopeRead)
	a.guarded(http.MethodGet, "/metrics", []client.Scope{client.ScopeRead}, func(w http.ResponseWriter, r *http.Request, c gate.Call) error {
		if err := c.Who.NeedsEverything(); err != nil {
			return err
		}
		scrape.ServeHTTP(w, r)
		return nil
	})
}

type status struct {
	Status string `json:"status"`
}

// open adds a route that needs no token.
func (a *api) open(path, summary string, serve func(http.ResponseWriter, *http.Request) error) {
	a.doc.addPlain(path, summary)
	a.handle(http.MethodGet, path, func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			a.Fail(w, r, err)
		}
	})
}

// guarded adds a route that needs a token with one of the scopes.
func (a *api) guarded(method, path string, scopes []client.Scope, serve func(http.ResponseWriter, *http.Request, gate.Call) error) {
	a.handle(method, path, a.Gate.Guard(a, laneOf(path, scopes[0]), scopes, serve))
}

func laneOf(path string, scope client.Scope) gate.Lane {
	switch {
	case scope == client.ScopePublish:
		return gate.Publish
	case path == "/v1/queue/consume":
		return gate.Consume
	case path == "/v1/delivery/result/{id}":
		return gate.Result
	case scope == client.ScopeWork:
		return gate.Settle
	}
	return gate.Other
}

func (a *api) handle(method, path string, serve http.HandlerFunc) {
	a.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != method && (r.Method != http.MethodHead || method != http.MethodGet) {
			w.Header().Set("Allow", method)
			a.Fail(w, r, refuse.With(client.CodeWrongMethod, "%s takes %s", path, method))
			return
		}
		serve(w, r)
	})
}

// Token implements gate.Protocol.
func (*api) Token(r *http.Request) (string, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", nil
	}
	return strings.TrimSpace(token), nil
}
