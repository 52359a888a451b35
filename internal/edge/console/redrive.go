package console

import (
	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/base/refuse"
)

var redriveLink = under("/redrives")

// redriveView is a redrive as a bar.
type redriveView struct {
	client.Redrive
	Parts []part
}

// part is some of a redrive's selection.
type part struct {
	Kind, Label string
	Count       int
	From, Width percent
}

func newRedriveView(r client.Redrive) redriveView {
	view, from := redriveView{Redrive: r}, percent(0)
	for _, fate := range phrase.Fates(r) {
		width := percent(100 * float64(fate.Count) / float64(max(r.Selected, 1)))
		view.Parts, from = append(view.Parts, part{fate.Kind, capital(fate.Words), fate.Count, from, width}), from+width
	}
	return view
}

func (c *console) redrivesPage(v *visit, in Paging) (page, error) {
	list, err := c.Recovery.Redrives(v.ctx, v.who, in.page())
	views := client.List[redriveView]{NextCursor: list.NextCursor}
	for _, r := range list.Items {
		views.Items = append(views.Items, newRedriveView(r))
	}
	return page{template: "redrives", Title: "Redrives", Section: "/redrives", Refresh: steady, Data: listed(v, views)}, err
}

type redriveDetail struct {
	redriveView
	Verdict      string
	Remarks      []string
	Named        []phrase.NameCount
	OtherClasses int
	Buttons      []button
	Audit        excerpt[client.AuditEntry]
}

func (c *console) redrivePage(v *visit, _ none) (page, error) {
	r, err := c.Recovery.Redrive(v.ctx, v.who, v.name)
	if err != nil {
		return page{}, err
	}
	audit, err := c.auditOf(v, "redrive_id", v.name)
	view := redriveDetail{redriveView: newRedriveView(r), Verdict: phrase.RedriveProgress(r), Remarks: phrase.RedriveRemarks(r), Audit: audit}
	view.Named, view.OtherClasses = phrase.Classes(r)
	planned, running := r.State == client.RedrivePlanned, r.State == client.RedriveRunning
	view.Buttons = c.buttons(v, r.ID, offer{"redrive/apply", planned && r.Selected > 0}, offer{"redrive/drop", planned}, offer{"redrive/stop", running})
	p := page{template: "redrive", Title: "Redrive of " + phrase.RedriveQueues(r), Section: "/redrives", Data: view}
	if planned {
		p.Refresh = steady
	} else if running || r.Unfinished > 0 {
		p.Refresh = often
	}
	return p, err
}

func (c *console) redriveActions() []*action {
	noNotice := func(*visit, client.Redrive) string { return "" } // the page says how it stands
	return []*action{
		plain(action{route: "redrive/apply", label: "Confirm", primary: true, title: "Start this redrive", home: redriveLink, prepare: c.prepareApply},
			c.Recovery.ApplyRedrive, noNotice),
		plain(action{
			route: "redrive/drop", api: "redrive/stop", label: "Drop plan", grave: true, title: "Drop this plan", detail: "Its deliveries stay dead.",
			home: redriveLink, prepare: c.redriveThatIs(client.RedrivePlanned),
		}, c.Recovery.DropPlan, noNotice),
		plain(action{route: "redrive/stop", label: "Stop", grave: true, title: "Stop this redrive", home: redriveLink, prepare: c.redriveThatIs(client.RedriveRunning)},
			c.Recovery.StopRedrive, noNotice),
	}
}

func (c *console) redriveThatIs(state string) func(*visit, *form) error {
	return func(v *visit, f *form) error {
		_, err := c.describeRedrive(v, f, state)
		return err
	}
}

// describeRedrive has a form only for a redrive in one state.
func (c *console) describeRedrive(v *visit, f *form, state string) (client.Redrive, error) {
	r, err := c.Recovery.Redrive(v.ctx, v.who, v.name)
	if err != nil {
		return r, err
	}
	f.Subject = plural(r.Selected, "delivery", "deliveries") + " of " + phrase.RedriveQueues(r)
	if r.State == client.RedriveRunning && state != r.State {
		return r, refuse.With(client.CodeWrongState, "nothing was done, since this is no longer a plan: %s has started it, and it is running", r.Actor)
	} else if state != r.State {
		return r, refuse.With(client.CodeWrongState, "nothing was done, since this redrive is %s", phrase.RedriveState(r))
	}
	return r, nil
}

func (c *console) prepareApply(v *visit, f *form) error {
	r, err := c.describeRedrive(v, f, client.RedrivePlanned)
	f.Label, f.Detail = "Start redrive", "It releases "+phrase.Controls(r.Plan)+". Those that have changed since the preview are skipped."
	f.Warnings = phrase.RedriveRemarks(r)
	if r.PlannedBy == v.who.Name { // a colleague's words must not end up under this name
		f.Values.Set("reason", r.PlannedFor)
	}
	return err
}
