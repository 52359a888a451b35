// Package console is the edge for a person with a browser. It renders HTML from the use cases that
// the API calls, and takes the scope and the description of each action from the API's own document.
package console

import (
	"html/template"
	"net/http"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/overview"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/edge/api"
)

// contentPolicy lets a page load and call nothing but this server, and run no script or style of its own.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type console struct {
	api.Services
	overview  *overview.Overview
	routes    api.Routes
	mux       *http.ServeMux
	clock     clock
	templates func() map[string]*template.Template
	actions   map[string]*action // by route
}

// New returns the console's pages in front of the API's routes.
func New(services api.Services, o *overview.Overview, routes api.Routes) http.Handler {
	c := &console{Services: services, overview: o, routes: routes, mux: http.NewServeMux(), actions: map[string]*action{}}
	c.templates = c.parseOnce()
	c.addPages()
	c.addSignIn()
	c.addActions()
	c.mux.HandleFunc("GET /assets/{name}", serveAsset)
	c.mux.HandleFunc("/", c.serveUnknown)
	return c
}

func (c *console) addPages() {
	show(c, "/{$}", c.overviewPage)
	show(c, "/alerts", c.alertsPage)
	show(c, "/search", c.search)
	show(c, "/event", c.eventPage) // its id may hold any character, and so is no part of a path
	show(c, "/deliveries", c.deliveriesPage)
	show(c, "/deliveries/{name}", c.deliveryPage)
	show(c, "/dlq", c.dlqPage)
	show(c, "/dlq/{name}", c.dlqPage)
	show(c, "/redrives", c.redrivesPage)
	show(c, "/redrives/{name}", c.redrivePage)
	show(c, "/queues", c.queuesPage)
	show(c, "/queues/{name}", c.queuePage)
	show(c, "/providers", c.providersPage)
	show(c, "/providers/{name}", c.providerPage)
	show(c, "/tenants", c.tenantsPage)
	show(c, "/tenant", c.tenantPage) // as for an event
	show(c, "/schedules", c.schedulesPage)
	show(c, "/schedules/{name}", c.schedulePage)
	show(c, "/connectors", c.connectorsPage)
	show(c, "/audit", c.auditPage)
	c.open("GET /reference", c.referencePage) // as is the document that it shows
}

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if c.routes.Owns(r.URL.Path) {
		c.routes.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
	c.mux.ServeHTTP(w, r)
}

// serveUnknown leaves all but browsers to the API, which tells a program what went wrong in a way that it can read.
func (c *console) serveUnknown(w http.ResponseWriter, r *http.Request) {
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		c.routes.ServeHTTP(w, r)
		return
	}
	c.serve(w, r, func(*visit) (page, error) {
		return page{}, refuse.With(client.CodeNotFound, "there is no such page; check the address")
	})
}
