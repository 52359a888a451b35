package console

import (
	"cmp"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/schedule"
	"github.com/reknock/reknock/internal/rules/cron"
)

type queuesQuery struct {
	Name     string `json:"name,omitzero"`
	Provider string `json:"provider,omitzero"`
	Paging
}

func (c *console) queuesPage(v *visit, in queuesQuery) (page, error) {
	list, err := c.Catalog.List(v.ctx, v.who, catalog.Filter{NameHas: in.Name, Provider: in.Provider}, in.page())
	return page{template: "queues", Title: "Queues", Section: "/queues", Refresh: steady, Data: listed(v, list)}, err
}

type queueView struct {
	client.Queue
	Counts  countsView
	Buttons []button
	Alerts  []client.Alert
	Charts  charts
	Audit   excerpt[client.AuditEntry]
}

func (c *console) queuePage(v *visit, in chartQuery) (page, error) {
	q, err := c.Catalog.Get(v.ctx, v.who, v.name)
	if err != nil {
		return page{}, err
	}
	alerts, alertsErr := c.Alerts.List(v.ctx, v.who, q.Name, client.Page{})
	charts, chartsErr := c.charts(v, q.Name, in)
	audit, auditErr := c.auditOf(v, "queue", q.Name)
	view := queueView{
		Queue: q, Counts: countsView{q.Counts, q.Name}, Alerts: alerts.Items, Charts: charts, Audit: audit,
		Buttons: c.buttons(v, q.Name, offer{"queue/pause", !q.Paused}, offer{"queue/resume", q.Paused}),
	}
	return page{template: "queue", Title: "Queue " + q.Name, Section: "/queues", Refresh: steady, Data: view}, cmp.Or(alertsErr, chartsErr, auditErr)
}

func (c *console) providersPage(v *visit, in byName) (page, error) {
	list, err := c.Catalog.Providers(v.ctx, v.who, in.Name, in.page())
	return page{template: "providers", Title: "Providers", Section: "/providers", Refresh: steady, Data: listed(v, list)}, err
}

type providerView struct {
	client.Provider
	Buttons []button
	Queues  excerpt[client.Queue]
}

func (c *console) providerPage(v *visit, _ none) (page, error) {
	p, err := c.Catalog.Provider(v.ctx, v.who, v.name)
	queues, queuesErr := c.Catalog.List(v.ctx, v.who, catalog.Filter{Provider: v.name}, client.Page{Limit: rowsPerPage})
	view := providerView{
		Provider: p, Queues: excerptOf(queues, link("/queues", "provider", p.Name)),
		Buttons: c.buttons(v, p.Name,
			offer{"provider/probe", p.State == client.ProviderDown || !p.PausedUntil.IsZero() || p.Queues != nil},
			offer{"provider/reset", p.State != client.ProviderHealthy || p.Recovering || p.Queues != nil}),
	}
	return page{template: "provider", Title: "Provider " + p.Name, Section: "/providers", Refresh: steady, Data: view}, cmp.Or(err, queuesErr)
}

func (c *console) schedulesPage(v *visit, in byName) (page, error) {
	list, err := c.Scheduler.List(v.ctx, v.who, in.Name, in.page())
	return page{template: "schedules", Title: "Schedules", Section: "/schedules", Refresh: steady, Data: listed(v, list)}, err
}

type scheduleView struct {
	client.Schedule
	Buttons []button
	Missed  []client.Time // the first of CatchUp
	Ticks   []client.Time
	Zone    *time.Location
	Audit   excerpt[client.AuditEntry]
}

func (c *console) schedulePage(v *visit, _ none) (page, error) {
	s, err := c.Scheduler.Get(v.ctx, v.who, v.name)
	if err != nil {
		return page{}, err
	}
	// A schedule whose zone this machine lacks has no ticks, and its page must open all the same.
	ticks, _ := schedule.Preview(client.PreviewQuery{Cron: s.Cron, Every: s.Every, Timezone: s.Timezone, After: client.Time(c.clock.now()), Count: rowsPerPanel})
	zone, _ := cron.Zone(s.Timezone)
	audit, err := c.auditOf(v, "schedule", s.Name)
	view := scheduleView{
		Schedule: s, Missed: s.CatchUp[:min(len(s.CatchUp), rowsPerPanel)], Ticks: ticks.Items, Zone: zone, Audit: audit,
		Buttons: c.buttons(v, s.Name, offer{"schedule/pause", !s.Paused}, offer{"schedule/resume", s.Paused}, offer{"schedule/run", true}),
	}
	return page{template: "schedule", Title: "Schedule " + s.Name, Section: "/schedules", Refresh: steady, Data: view}, err
}
