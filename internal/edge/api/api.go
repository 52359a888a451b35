// Package api is the HTTP edge: it authenticates a request, reads it, calls one use
// case and writes the answer. The routes also make up the OpenAPI document.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/alert"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/chart"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/app/recovery"
	"github.com/reknock/reknock/internal/app/schedule"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/metrics"
)

// Services is all that the routes call.
type Services struct {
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
	lanes    lanes
	skipping *rate.Limiter // of the bytes of refused requests
	mux      *http.ServeMux
	doc      *document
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
	a := &api{Services: services, lanes: newLanes(), skipping: rate.NewLimiter(limit.Skipped, limit.Request), mux: http.NewServeMux(), doc: newDocument()}
	a.queueRoutes()
	a.queueActionRoutes()
	a.providerRoutes()
	a.providerActionRoutes()
	a.eventRoutes()
	a.consumeRoute()
	a.settleRoutes()
	a.onceRoutes()
	a.findRoutes()
	a.actionRoutes()
	a.privacyRoutes()
	a.dlqRoutes()
	a.adoptRoutes()
	a.redriveRoutes()
	a.progressRoutes()
	a.scheduleRoutes()
	a.scheduleActionRoutes()
	a.watchRoutes()
	a.tokenRoutes()
	a.serverRoutes()
	a.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		a.fail(w, r, refuse.NotFound("route", r.URL.Path, "/openapi.json lists them"))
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
	a.guarded(http.MethodGet, "/metrics", client.ScopeRead, func(w http.ResponseWriter, r *http.Request, c call) error {
		if err := c.who.NeedsEverything(); err != nil {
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
	a.doc.addPlain(path, summary, noToken)
	a.handle(http.MethodGet, path, serve)
}

// guarded adds a route that needs a token with a scope. Anyone else is refused before the body is read.
func (a *api) guarded(method, path string, scope client.Scope, serve func(http.ResponseWriter, *http.Request, call) error) {
	lane := a.lanes.of(path, scope)
	overloaded := a.Metrics.Overloaded(lane.name)
	a.handle(method, path, func(w http.ResponseWriter, r *http.Request) (err error) {
		c := call{header: r.Header, body: bodyOf(w, r)}
		if c.who, err = a.Tokens.Authenticate(r.Context(), bearer(r)); err == nil {
			err = c.who.Needs(scope)
		}
		if err == nil {
			err = a.admit(lane, c, func(c call) error { return serve(w, r, c) })
		}
		if client.CodeOf(err) != client.CodeOverloaded {
			return err
		}
		overloaded.Inc()
		c.body.turnAway(a.skipping, func() { a.fail(w, r, err) })
		return nil
	})
}

// admit serves a call if its lane has room, and its token's rate allows it. No rate holds back the end of work that has begun.
func (a *api) admit(lane *lane, c call, serve func(call) error) (err error) {
	c.place, err = lane.enter()
	defer c.place.leave()
	if err == nil && lane != a.lanes.settle {
		err = c.who.Spend()
	}
	if err != nil {
		return err
	}
	return serve(c)
}

func (a *api) handle(method, path string, serve func(http.ResponseWriter, *http.Request) error) {
	a.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != method && (r.Method != http.MethodHead || method != http.MethodGet) {
			w.Header().Set("Allow", method)
			a.fail(w, r, refuse.With(client.CodeWrongMethod, "%s takes %s", path, method))
		} else if err := serve(w, r); err != nil {
			a.fail(w, r, err)
		}
	})
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
