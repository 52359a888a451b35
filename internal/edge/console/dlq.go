package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/overview"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/strict"
)

// groupsShown leaves room on the page for the deliveries.
const groupsShown = 20

var dlqLink = under("/dlq")

type causesView struct {
	overview.Worst[overview.Cause]
	Query url.Values
}

type causesQuery struct {
	Name string `json:"name,omitzero"`
}

func (c *console) causesPage(v *visit, in causesQuery) (page, error) {
	causes, err := c.overview.Causes(v.ctx, v.who, in.Name, 2*rowsPerPage)
	return page{template: "causes", Title: "DLQ", Section: "/dlq", Refresh: steady, Data: causesView{causes, v.query}}, err
}

type dlqQuery struct {
	client.Selector
	Paging
}

type dlqView struct {
	listing[client.Delivery]
	Queue string
	matching
	Filter  url.Values // for the form of the selection
	Address string     // of the list's first page, which tells its ticks from those of other lists
	Ticks   bool       // rows can be ticked; ids that the filter has would be added to them
	Buttons []button
}

// matching sums up the dead that a selector picks, in up to a batch of classes.
type matching struct {
	Groups           []groupView
	OtherGroups      int
	Count, MaybeSent int
	Partial          bool // there are more classes than were counted
	newest           time.Time
}

type groupView struct {
	client.Group
	URL string // empty for those without a class, which no selector can name
}

func (c *console) dlqPage(v *visit, in dlqQuery) (page, error) {
	list, listErr := c.Recovery.DLQ(v.ctx, v.who, v.name, in.Selector, in.page())
	found, err := c.match(v, in.Selector)
	view := dlqView{listing: listed(v, list), Queue: v.name, matching: found, Filter: maps.Clone(v.query)}
	view.Filter.Del("cursor")
	view.Address = withQuery(dlqLink(v.name), view.Filter)
	view.Buttons = c.buttons(v, v.name, offer{"queue/dlq/redrive", found.Count > 0}, offer{"queue/dlq/dismiss", found.Count > 0})
	view.Ticks = len(view.Buttons) > 0 && in.DeliveryIDs == nil
	return page{template: "dlq", Title: "DLQ of " + v.name, Section: "/dlq", Data: view}, cmp.Or(listErr, err)
}

func (c *console) match(v *visit, s client.Selector) (m matching, _ error) {
	groups, err := c.Recovery.Groups(v.ctx, v.who, v.name, s, client.Page{Limit: limit.Batch})
	m.Partial, m.OtherGroups = groups.NextCursor != "", max(len(groups.Items)-groupsShown, 0)
	for i, g := range groups.Items {
		m.Count, m.MaybeSent = m.Count+g.Count, m.MaybeSent+g.MaybeSent
		if g.NewestAt.Std().After(m.newest) {
			m.newest = g.NewestAt.Std()
		}
		if i < groupsShown {
			m.Groups = append(m.Groups, groupView{Group: g})
			if g.Class != "" {
				m.Groups[i].URL = v.linkWith("class", g.Class)
			}
		}
	}
	return m, err
}

func (c *console) dlqActions() []*action {
	return []*action{
		{
			route: "queue/dlq/redrive", label: "Redrive", primary: true, home: dlqLink, prepare: c.prepareRedrive, run: selecting(c.plan),
			detail: "Those that have been dead longest go first. You see what it would do before anything is sent.",
		},
		{route: "queue/dlq/dismiss", label: "Dismiss", grave: true, home: dlqLink, prepare: c.prepareDismiss, run: selecting(c.dismiss)},
	}
}

// selecting is taking for an action whose selector is in its address.
func selecting[In any](run func(*visit, In) (page, error)) func(*visit, url.Values) (page, error) {
	return func(v *visit, fields url.Values) (page, error) {
		if _, err := strict.DecodeValues[client.Selector](v.query); err != nil { // or a link could set what the form does not show
			return page{}, err
		}
		request := maps.Clone(v.query)
		maps.Copy(request, fields)
		return taking(run)(v, request)
	}
}

// prepareSelection shows what the form's address selects, and offers to take all of it.
func (c *console) prepareSelection(v *visit, f *form) (matching, error) {
	f.URL += "&" + v.query.Encode()
	selector, err := strict.DecodeValues[client.Selector](v.query)
	if err != nil {
		return matching{}, err
	}
	found, err := c.match(v, selector)
	if err == nil && found.Count == 0 {
		err = refuse.With(client.CodeNotFound, "nothing that is dead in queue %s matches; someone may have been quicker", v.name)
	}
	f.Back, f.Subject = backToDLQ(v), plural(found.Count, "dead delivery", "dead deliveries")+" in queue "+v.name
	f.Selector = selector
	f.Values.Set("limit", strconv.Itoa(min(found.Count, limit.Selection)))
	if found.Count > limit.Selection || found.Partial {
		f.Warnings = append(f.Warnings, "More match than this takes at once. The rest stay dead.")
	}
	if err != nil {
		return found, err
	}
	return found, c.nameSelection(v, f, found.Count)
}

// nameSelection lists the deliveries that were ticked, or a few of those that a filter matches.
func (c *console) nameSelection(v *visit, f *form, count int) error {
	ticked := len(slices.Compact(slices.Sorted(slices.Values(f.Selector.DeliveryIDs))))
	if gone := ticked - count; gone > 0 {
		f.Warnings = append(f.Warnings, plural(gone, "ticked delivery is", "ticked deliveries are")+" no longer dead, and will be left alone.")
	}
	list, err := c.Recovery.DLQ(v.ctx, v.who, v.name, f.Selector, client.Page{Limit: min(cmp.Or(ticked, rowsPerPanel), limit.Batch)})
	f.Named, f.Unnamed = list.Items, max(count-len(list.Items), 0)
	return err
}

// backToDLQ keeps the filter, and not the ticks.
func backToDLQ(v *visit) string {
	filter := maps.Clone(v.query)
	filter.Del("delivery_ids")
	return withQuery(dlqLink(v.name), filter)
}

func (c *console) prepareRedrive(v *visit, f *form) error {
	f.Label = "Preview"
	_, err := c.prepareSelection(v, f)
	return err
}

// prepareDismiss spares what dies while the form is open. Unlike a redrive, a dismissal has no plan to freeze its selection.
func (c *console) prepareDismiss(v *visit, f *form) error {
	found, err := c.prepareSelection(v, f)
	f.DeadBefore = client.Time(found.newest.Add(time.Millisecond))
	return err
}

func (c *console) plan(v *visit, in client.RedriveRequest) (page, error) {
	in.DryRun = true
	plan, err := c.Recovery.StartRedrive(v.ctx, v.who, v.name, in)
	return redirect(redriveLink(plan.ID), ""), err
}

func (c *console) dismiss(v *visit, in client.DismissRequest) (page, error) {
	result, err := c.Recovery.Dismiss(v.ctx, v.who, v.name, in)
	return redirect(backToDLQ(v), plural(result.Dismissed, "delivery is", "deliveries are")+" dismissed."), err
}
