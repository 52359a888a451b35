package recovery

import (
	"context"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/store"
)

// DLQ returns a page of the dead deliveries that match, the latest to die first unless that is turned round.
// Here and in all calls on the dead, queue is empty for the selector's queues, or else all of the caller's.
func (r *Recovery) DLQ(
	ctx context.Context, who auth.Caller, queue string, s client.Selector, order client.DeadOrder, page client.Page,
) (client.List[client.Delivery], error) {
	return readDead(ctx, r, who, queue, s, func(v *store.View, f store.Filter) (none client.List[client.Delivery], _ error) {
		found, err := v.FindDead(f, store.Page(page), order.OldestFirst)
		if err != nil {
			return none, err
		}
		return showSummaries(v, found, who)
	})
}

// Groups sums up a queue's dead deliveries that match, by class. Counts change, so pages
// go by the name of the class, and only within a page does the largest come first.
func (r *Recovery) Groups(ctx context.Context, who auth.Caller, queue string, s client.Selector, page client.Page) (client.List[client.Group], error) {
	return readDead(ctx, r, who, queue, s, func(v *store.View, f store.Filter) (client.List[client.Group], error) {
		found, err := v.DeadGroups(f, store.Page(page))
		slices.SortStableFunc(found.Rows, func(a, b store.Group) int { return b.Count - a.Count })
		return showList(found, func(g *store.Group) client.Group { return showGroup(g, who, v.Now) }), err
	})
}

// Causes is a page of error groups, with the sums over that page and all that follow.
type Causes struct {
	client.List[client.ErrorGroup]
	Groups, Count, MaybeSent int
	Newest                   client.Time
}

// ErrorGroups sums up the dead deliveries that match, by class and error, the largest group first.
func (r *Recovery) ErrorGroups(ctx context.Context, who auth.Caller, queue string, s client.Selector, page client.Page) (Causes, error) {
	return readDead(ctx, r, who, queue, s, func(v *store.View, f store.Filter) (Causes, error) {
		found, err := v.ErrorGroups(f, store.Page(page))
		list := showList(found.Listing, func(g *store.ErrorGroup) client.ErrorGroup { return showErrorGroup(g, who) })
		return Causes{list, found.Groups, found.Count, found.MaybeSent, client.Time(found.Newest)}, err
	})
}

func showErrorGroup(g *store.ErrorGroup, who auth.Caller) client.ErrorGroup {
	return client.ErrorGroup{
		ErrorGroup: g.ID.String(), Class: g.Example.Class, Error: clean.Fold(who.Sees(g.Example.Error)), Count: g.Count, Queues: g.Queues,
		MaybeSent: g.MaybeSent, Recent: g.Recent, OldestAt: client.Time(g.Oldest), NewestAt: client.Time(g.Newest),
		DeliveryID: g.Example.ID.String(), Stack: who.Sees(g.Example.Stack),
	}
}
