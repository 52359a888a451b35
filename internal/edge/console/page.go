package console

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/edge/api"
)

// How often the script loads a page again, at most.
const (
	often  = time.Second
	steady = 3 * time.Second
)

// refreshHeader marks the script's own requests.
const refreshHeader = "Reknock-Refresh"

// page is what a handler answers: a template with its data, or the way to another page.
type page struct {
	template string
	Title    string
	Section  string        // the path of its entry in the navigation
	Refresh  time.Duration // 0 for a page whose rows should keep still
	Bare     bool          // without navigation
	Data     any

	status           int
	location, notice string
}

// redirect leads to another page, which shows the notice if there is one.
func redirect(location, notice string) page {
	return page{status: http.StatusSeeOther, location: location, notice: notice}
}

func (p page) withStatus(status int) page {
	p.status = status
	return p
}

// frame is a page with all that surrounds it.
type frame struct {
	page
	Actor, FormKey string // empty without a session
	ReadOnly       bool
	Navigation     []entry
	Notice         string
	Ignored        []string
	Now            time.Time
}

type entry struct {
	Path, Label string
	unlimited   bool // only a token without limits can open it
	customers   bool // it has something for a token that is limited to tenants
}

var navigation = []entry{
	{Path: "/", Label: "Overview"},
	{Path: "/queues", Label: "Queues"},
	{Path: "/deliveries", Label: "Deliveries", customers: true},
	{Path: "/dlq", Label: "DLQ", customers: true},
	{Path: "/redrives", Label: "Redrives", customers: true},
	{Path: "/providers", Label: "Providers"},
	{Path: "/tenants", Label: "Tenants", customers: true},
	{Path: "/schedules", Label: "Schedules", unlimited: true},
	{Path: "/connectors", Label: "Connectors", unlimited: true},
	{Path: "/audit", Label: "Audit"},
	{Path: "/reference", Label: "API reference"},
}

func (c *console) frame(v *visit, p page) frame {
	f := frame{page: p, Actor: v.who.Name, FormKey: v.formKey, ReadOnly: !v.who.Has(client.ScopeRetry), Now: c.clock.now(), Ignored: v.ignored}
	for _, e := range navigation {
		if (!e.unlimited || v.unlimited()) && (e.customers || !v.who.Customer()) {
			f.Navigation = append(f.Navigation, e)
		}
	}
	if notice := v.cookie(noticeCookie); notice != "" && v.Header.Get(refreshHeader) == "" {
		f.Notice = notice
		v.dropCookie(noticeCookie)
	}
	return f
}

func (c *console) answer(v *visit, p page) {
	if p.location != "" {
		if p.notice != "" {
			v.setCookie(noticeCookie, p.notice, time.Minute)
		}
		http.Redirect(v.w, v.Request, p.location, p.status)
		return
	}
	var html bytes.Buffer // so that a failure leaves no half of a page
	if err := c.templates()[p.template].Execute(&html, c.frame(v, p)); err != nil {
		problem := c.problem(v, err)
		http.Error(v.w, problem.Detail, problem.Status)
		return
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	_, _ = html.WriteTo(v.w) // a caller who has gone cannot be told
}

// inPages words a refusal's next step for the console, where the use cases word it for the API.
var inPages = strings.NewReplacer(
	"event/get lists", "a search lists", "with queue/set", "with: reknock queue set NAME",
	"schedule/list", "the page Schedules", "redrive/list", "the page Redrives",
	"send next_cursor back unchanged, or leave it out", "begin again at the first page", "try again with the same id", "look before you try again",
).Replace

func (c *console) problem(v *visit, err error) client.Error {
	problem := api.Problem(v.Request, err, c.Log)
	problem.Detail = inPages(problem.Detail)
	if problem.Field == "" {
		problem.Detail = capital(problem.Detail)
	}
	return problem
}

var errorTitles = map[int]string{http.StatusNotFound: "Not found", http.StatusForbidden: "Not allowed"}

func (c *console) errorPage(v *visit, err error) page {
	problem := c.problem(v, err)
	problem.Title = cmp.Or(errorTitles[problem.Status], "That did not work")
	return page{template: "error", Title: problem.Title, Data: problem, status: problem.Status}
}
