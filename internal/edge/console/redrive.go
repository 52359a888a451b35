package console

import (
	"cmp"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/phrase"
)

var redriveLink = under("/redrives")

// redriveView is a redrive as a bar.
type redriveView struct {
	client.Redrive
	Parts []part
	Ended int // of those that failed; the others are being retried
}

// part is some of a redrive's selection.
type part struct {
	Kind, Label string
	Count       int
	From, Width percent
}

func newRedriveView(r client.Redrive) redriveView {
	underWay := r.Released - r.Delivered - r.Failed - r.Obsolete
	retrying := r.Unfinished - underWay
	parts := []part{
		{Kind: "delivered", Label: "Delivered", Count: r.Delivered},
		{Kind: "dead", Label: "Failed", Count: r.Failed - retrying},
		{Kind: "retrying", Label: "Retrying", Count: retrying},
		{Kind: "obsolete", Label: "Obsolete", Count: r.Obsolete},
		{Kind: "obsolete", Label: "Changed by someone else", Count: r.Skipped},
		{Kind: "leased", Label: "Under way", Count: underWay},
		{Kind: "rest", Label: "Not released", Count: r.Selected - r.Released - r.Skipped},
	}
	var from percent
	for i := range parts {
		parts[i].From, parts[i].Width = from, percent(100*float64(parts[i].Count)/float64(max(r.Selected, 1)))
		from += parts[i].Width
	}
	return redriveView{r, parts, r.Failed - retrying}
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
	StateText    string
	Named        []phrase.ClassCount
	OtherClasses int
	Buttons      []button
	Audit        excerpt[client.AuditEntry]
}

func (c *console) redrivePage(v *visit, _ none) (page, error) {
	r, err := c.Recovery.Redrive(v.ctx, v.who, v.name)
	audit, auditErr := c.auditOf(v, "redrive_id", v.name)
	view := redriveDetail{redriveView: newRedriveView(r), StateText: phrase.RedriveState(r), Audit: audit}
	view.Named, view.OtherClasses = phrase.Classes(r)
	planned, running := r.State == client.RedrivePlanned, r.State == client.RedriveRunning
	view.Buttons = c.buttons(v, r.ID, offer{"redrive/apply", planned && r.Selected > 0}, offer{"redrive/stop", planned || running})
	p := page{template: "redrive", Title: "Redrive of " + r.Queue, Section: "/redrives", Data: view}
	switch {
	case planned:
		p.Refresh = steady
		if last := len(view.Buttons) - 1; last >= 0 {
			view.Buttons[last].Label = dropLabel
		}
	case running || r.Unfinished > 0:
		p.Refresh = often
	}
	return p, cmp.Or(err, auditErr)
}

// dropLabel is what stopping is called for a plan.
const dropLabel = "Drop plan"

func (c *console) redriveActions() []*action {
	return []*action{
		plain(action{route: "redrive/apply", label: "Confirm", primary: true, title: "Start this redrive", home: redriveLink, prepare: c.describeRedrive},
			c.Recovery.ApplyRedrive, ""),
		plain(action{route: "redrive/stop", label: "Stop", grave: true, home: redriveLink, prepare: c.describeRedrive}, c.Recovery.StopRedrive, ""),
	}
}

func (c *console) describeRedrive(v *visit, f *form) error {
	r, err := c.Recovery.Redrive(v.ctx, v.who, v.name)
	f.Subject = plural(r.Selected, "delivery", "deliveries") + " of queue " + r.Queue
	switch {
	case f.Route == "redrive/apply":
		f.Label, f.Detail = "Start redrive", "It releases "+phrase.Controls(r.Controls)+". Those that have changed since the preview are skipped."
		f.Values.Set("reason", r.Reason)
	case r.State == client.RedrivePlanned:
		f.Label = dropLabel
	}
	return err
}
