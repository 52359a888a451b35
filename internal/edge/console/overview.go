package console

import (
	"cmp"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/overview"
	"github.com/reknock/reknock/internal/app/recovery"
	"github.com/reknock/reknock/internal/base/limit"
)

type overviewView struct {
	overview.Summary
	Counts   countsView
	Alerts   excerpt[client.Alert]
	Firing   string
	Troubled edges
	Tenants  excerpt[client.Tenant]
	Causes   recovery.Causes
	Charts   charts
}

// countsView is the counts of one queue, or of all if that is empty.
type countsView struct {
	client.Counts
	Queue string
}

func (c *console) overviewPage(v *visit, in chartQuery) (page, error) {
	if v.who.Customer() {
		return redirect("/deliveries", ""), nil
	}
	p := page{template: "overview", Title: "Overview", Section: "/", Refresh: steady}
	if queues, err := c.Catalog.List(v.ctx, v.who, catalog.Filter{}, client.Page{Limit: 1}); len(queues.Items) == 0 {
		return p, err // without data it says how to begin
	}
	summary, summaryErr := c.overview.Summary(v.ctx, v.who, rowsPerPanel)
	causes, causesErr := c.Recovery.ErrorGroups(v.ctx, v.who, "", client.Selector{}, client.Page{Limit: rowsPerPanel})
	charts, chartsErr := c.charts(v, "", in)
	tenants, tenantsErr := c.tenantsInTrouble(v)
	view := overviewView{Summary: summary, Tenants: tenants, Counts: countsView{Counts: summary.Counts}, Causes: causes, Charts: charts}
	if v.unlimited() {
		view.Troubled = c.edgesInTrouble(v)
	}
	p.Data = &view
	return p, cmp.Or(summaryErr, causesErr, chartsErr, tenantsErr, c.addAlerts(v, &view))
}

// urgency puts first the rules about work that is still to be saved, and last those about work that has stopped already.
var urgency = map[string]int{client.RuleDeadlineNear: -2, client.RuleProviderDown: -1, client.RuleTenantsDown: -1, client.RuleDLQDepth: 1, client.RuleDLQAge: 1}

func (c *console) addAlerts(v *visit, view *overviewView) error {
	firing, err := c.Alerts.List(v.ctx, v.who, "", client.Page{Limit: limit.Counted})
	slices.SortStableFunc(firing.Items, func(a, b client.Alert) int {
		return cmp.Or(urgency[a.Rule]-urgency[b.Rule], a.Since.Std().Compare(b.Since.Std()))
	})
	view.Firing, view.Alerts.Items = counted(len(firing.Items)), firing.Items
	if len(firing.Items) > rowsPerPanel {
		view.Alerts = excerpt[client.Alert]{firing.Items[:rowsPerPanel], "/alerts"}
	}
	return err
}

func (c *console) alertsPage(v *visit, in Paging) (page, error) {
	list, err := c.Alerts.List(v.ctx, v.who, "", in.page())
	return page{template: "alerts", Title: "Alerts", Section: "/", Refresh: steady, Data: listed(v, list)}, err
}
