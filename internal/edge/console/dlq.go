package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/recovery"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/strict"
)

// groupsShown leaves room on the page for the deliveries.
const groupsShown = 20

// dlqLink leads to the dead of one queue, or with "" to those of all.
func dlqLink(queue string) string { return strings.TrimSuffix(under("/dlq")(queue), "/") }

type dlqQuery struct {
	client.Selector
	Paging
}

type dlqView struct {
	listing[client.Delivery]
	Queue, Path string
	Causes      recovery.Causes
	Groups      []groupView
	OtherGroups int
	Chosen      *client.ErrorGroup // if the filter names one
	Filter      url.Values         // for the form of the selection
	Address     string             // of the list's first page, which tells its ticks from those of other lists
	Ticks       bool               // rows can be ticked; ids that the filter has would be added to them
	Buttons     []button
}

type groupView struct {
	client.ErrorGroup
	URL      string
	ClassURL string // empty for those without a class, which no selector can name
}

func (c *console) dlqPage(v *visit, in dlqQuery) (page, error) {
	list, listErr := c.Recovery.DLQ(v.ctx, v.who, v.name, in.Selector, client.DeadOrder{}, in.page())
	found, err := c.Recovery.ErrorGroups(v.ctx, v.who, v.name, in.Selector, client.Page{Limit: groupsShown})
	view := dlqView{listing: listed(v, list), Queue: v.name, Path: dlqLink(v.name), Causes: found, OtherGroups: found.Groups - len(found.Items)}
	for _, g := range found.Items {
		shown := groupView{ErrorGroup: g, URL: v.linkWith("error_group", g.ErrorGroup)}
		if g.Class != "" {
			shown.ClassURL = v.linkWith("class", g.Class)
		}
		if g.ErrorGroup == in.ErrorGroup {
			view.Chosen = &g
		}
		view.Groups = append(view.Groups, shown)
	}
	view.Filter = maps.Clone(exactly(v.query))
	view.Filter.Del("cursor")
	view.Address = withQuery(view.Path, view.Filter)
	view.Buttons = c.buttons(v, v.name, offer{"queue/dlq/redrive", found.Count > 0}, offer{"queue/dlq/dismiss", found.Count > 0})
	view.Ticks = len(view.Buttons) > 0 && in.DeliveryIDs == nil
	return page{template: "dlq", Title: strings.TrimSuffix("DLQ of "+v.name, " of "), Section: "/dlq", Data: view}, cmp.Or(listErr, err)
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

// prepareSelection shows what the form's address selects of those that died before a time, unless that is zero, and offers to take all of it.
func (c *console) prepareSelection(v *visit, f *form, deadBefore client.Time) (none recovery.Causes, err error) {
	address := maps.Clone(v.query)
	address.Set("id", v.name)
	f.URL, f.Back = withQuery("/"+f.Route, filledIn(address)), backToDLQ(v)
	if f.Selector, err = strict.DecodeValues[client.Selector](v.query); err != nil {
		return none, err
	}
	selector := f.Selector
	selector.DeadBefore = cmp.Or(deadBefore, selector.DeadBefore)
	found, err := c.Recovery.ErrorGroups(v.ctx, v.who, v.name, selector, client.Page{Limit: limit.Batch})
	if err != nil || found.Count == 0 {
		return none, cmp.Or(err, refuse.With(client.CodeNotFound, "nothing that is dead matches; someone may have been quicker"))
	}
	f.Subject = plural(found.Count, "dead delivery", "dead deliveries") + " in " + queuesIn(found)
	f.Values.Set("limit", strconv.Itoa(min(found.Count, limit.Selection)))
	if found.Count > limit.Selection {
		f.Warnings = append(f.Warnings, "More match than this takes at once. The rest stay dead.")
	}
	return found, c.nameSelection(v, f, selector, found.Count)
}

func queuesIn(found recovery.Causes) string {
	var queues []string
	for _, g := range found.Items {
		queues = append(queues, g.Queues...)
	}
	slices.Sort(queues)
	if found.NextCursor != "" {
		return phrase.Queues(slices.Compact(queues)) + ", and perhaps in others"
	}
	return phrase.Queues(slices.Compact(queues))
}

// nameSelection lists the deliveries that were ticked, or a few of those that a filter matches.
func (c *console) nameSelection(v *visit, f *form, selector client.Selector, count int) error {
	ticked := len(slices.Compact(slices.Sorted(slices.Values(f.Selector.DeliveryIDs))))
	if gone := ticked - count; gone > 0 {
		f.Warnings = append(f.Warnings, plural(gone, "ticked delivery is", "ticked deliveries are")+" no longer dead, and will be left alone.")
	}
	list, err := c.Recovery.DLQ(v.ctx, v.who, v.name, selector, client.DeadOrder{}, client.Page{Limit: min(cmp.Or(ticked, rowsPerPanel), limit.Batch)})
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
	_, err := c.prepareSelection(v, f, client.Time{})
	return err
}

// prepareDismiss spares what has died since the form was first opened. Unlike a redrive, a dismissal has no plan to freeze its selection.
// The rest can only become fewer, so their number stands for them, with the revisions of those that the form names.
func (c *console) prepareDismiss(v *visit, f *form) error {
	_ = f.DeadBefore.UnmarshalText([]byte(v.posted.Get("dead_before"))) // it stays zero for a form that is being opened
	found, err := c.prepareSelection(v, f, f.DeadBefore)
	f.DeadBefore = cmp.Or(f.DeadBefore, client.Time(found.Newest.Std().Add(time.Millisecond)))
	f.Shown, f.now = strconv.Itoa(found.Count), "Of those that it showed, "+plural(found.Count, "is", "are")+" still dead."
	for _, d := range f.Named {
		if d.Corrected {
			f.Shown, f.now = f.Shown+" "+d.ID+" "+d.Revision, f.now+" "+d.ID+" has been corrected."
		}
	}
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
