package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// A dead-letter queue shows the dead of its sources. To receive one reveals it and to delete one dismisses it,
// with the scopes and the audit entries that those have anywhere else.

func checkViewer(who auth.Caller, r Receive) error {
	if len(r.Sources) > 0 && !who.Has(client.ScopeReveal) {
		return refuse.With(client.CodeForbidden, "%s is a dead-letter queue, and token %s lacks the scope reveal, which reads the dead", r.Queue, who.Name)
	}
	return who.NeedsQueues(r.Sources)
}

// claimOrView turns to the dead if the queue has no work of its own.
func (d *Dispatcher) claimOrView(ctx context.Context, c claimant) (Claim, error) {
	claim, err := d.claim(ctx, c)
	if err != nil || len(claim.Leases) > 0 || !c.worker.receives() || len(c.worker.receive.Sources) == 0 {
		return claim, err
	}
	if bytes, err := c.room.Allowance(); err != nil {
		return claim, err
	} else if bytes < limit.Claim {
		c.most = 1
	}
	v, err := store.Write(ctx, d.store, func(tx *store.Tx) (*viewing, error) { return viewDead(tx, c) })
	if err != nil {
		return claim, err
	}
	c.room.Take(sizeOf(v.works))
	for _, w := range v.works {
		claim.Messages = append(claim.Messages, messageOf(w, viewOf(w.Delivery).String(), w.Headers.Map()))
	}
	if next := unlessHeld(v.next, len(v.dead)); next != nil && (claim.NextDue == nil || *next < *claim.NextDue) {
		claim.NextDue = next
	}
	return claim, nil
}

func viewDead(tx *store.Tx, c claimant) (*viewing, error) {
	v := &viewing{worker: c.worker}
	if q, err := catalog.In(&tx.View).Queue(c.queue); err != nil || q.Paused {
		return v, err
	} else if err := v.find(tx, c.most); err != nil || len(v.dead) == 0 {
		return v, err
	} else if err := tx.Run(v); err != nil {
		return nil, err
	}
	return v, tx.Audit(v.entries...)
}

// viewing is the store.Command that reads dead letters and hides them.
type viewing struct {
	*worker
	dead     []*store.Delivery
	next     *time.Duration
	repeated bool

	works   []*store.Work
	entries []store.AuditEntry
}

// find gives a repeated call what it got before, and no more.
func (v *viewing) find(tx *store.Tx, most int) (err error) {
	if id := v.receive.RequestID; id != "" {
		v.dead, err = tx.HiddenBy(v.receive.Sources, v.who.Name, id)
	}
	v.repeated = len(v.dead) > 0
	if err == nil && !v.repeated {
		v.dead, v.next, err = tx.VisibleDead(v.receive.Sources, most)
	}
	return err
}

func (v *viewing) Keys(k *store.Keys) { k.Loaded = append(k.Loaded, v.dead...) }

func (v *viewing) Plan(set *store.WorkingSet) {
	v.works, v.entries = nil, nil
	for _, d := range v.dead {
		v.works = append(v.works, set.PlanWork(d))
	}
}

// Decide audits a caller's first view of a delivery only, or one who polls and never deletes would fill the trail.
func (v *viewing) Decide(set *store.WorkingSet) error {
	entry := store.AuditEntry{Actor: v.who.Name, Action: store.ActionReveal, Reason: "received from dead-letter queue " + v.receive.Queue, Result: "revealed"}
	for _, w := range v.works {
		switch {
		case v.repeated:
			continue
		case w.Damage() != "": // it is never handed out, and must not stand before the others
			w.View(w.Viewer, "", limit.MaxLease, set.Now)
		case w.View(v.who.Name, v.receive.RequestID, v.receive.Visibility, set.Now):
			v.entries = append(v.entries, entry.About(w.Delivery))
		}
		set.Save(w.Delivery)
	}
	v.works = slices.DeleteFunc(v.works, func(w *store.Work) bool { return w.Damage() != "" })
	return nil
}

// view is the handle of a dead letter. It proves nothing, since it allows only what the caller's scopes do.
type view struct {
	id       delivery.ID
	revision string
	number   int
	place    int // among the handles of its call
}

func viewOf(d *store.Delivery) view { return view{id: d.ID, revision: d.Revision(), number: d.Views} }

func (v view) String() string { return fmt.Sprintf("%s.%s.%d", v.id, v.revision, v.number) }

var viewForm = regexp.MustCompile(`^([^.]+)\.(dead\.\d+\.\d+)\.([1-9]\d{0,8})$`)

func parseView(handle string) (v view, ok bool) {
	parts := viewForm.FindStringSubmatch(handle)
	if parts == nil {
		return v, false
	}
	v.id, ok = delivery.ParseID(parts[1])
	v.number, _ = strconv.Atoi(parts[3]) // the form leaves no room for an error
	v.revision = parts[2]
	return v, ok
}

// viewed is a dead letter that is as it was received.
type viewed struct {
	view
	*store.Delivery
	tx    *store.Tx
	who   auth.Caller
	queue string
}

var errStaleView = refuse.With(client.CodeStaleReceipt, "the dead letter has changed since it was received, or has been received again")

// actOnViews puts the refusal of each into its place.
func (d *Dispatcher) actOnViews(ctx context.Context, who auth.Caller, queue string, views []view, act func(viewed) error, refusals []error) error {
	if len(views) == 0 {
		return nil
	}
	ids := make([]delivery.ID, len(views))
	for i, v := range views {
		ids[i] = v.id
	}
	_, err := store.Write(ctx, d.store, func(tx *store.Tx) (none struct{}, _ error) {
		found, err := tx.Deliveries(ids...)
		for i := 0; i < len(views) && err == nil; i++ {
			v := viewed{views[i], found[ids[i]], tx, who, queue}
			if refusals[v.place] = v.check(); refusals[v.place] == nil {
				refusals[v.place] = act(v)
			}
			if refuse.As(refusals[v.place]) == nil {
				err = refusals[v.place]
			}
		}
		return none, err
	})
	return err
}

func (v viewed) check() error {
	if v.Delivery == nil {
		return errStaleView
	}
	source, err := catalog.In(&v.tx.View).QueueOrDefault(v.Queue)
	switch {
	case err != nil:
		return err
	case v.Revision() != v.revision || v.Views != v.number:
		return errStaleView
	case source.SQS.DeadLetterQueue != v.queue:
		return errOtherQueue
	}
	return cmp.Or(v.who.Needs(client.ScopeReveal), v.who.NeedsQueue(v.Queue))
}

func dismissView(v viewed) error {
	if !v.who.Has(client.ScopeOperate) {
		return refuse.With(client.CodeForbidden, "to delete a dead letter dismisses it, and token %s lacks the scope operate", v.who.Name)
	} else if _, err := v.Dismiss(v.tx.Now); err != nil {
		return err
	}
	return v.tx.SaveAudited(store.AuditEntry{Actor: v.who.Name, Action: "dismiss", Reason: "deleted from dead-letter queue " + v.queue}, v.Delivery)
}

func (v viewed) change(visibility time.Duration) error {
	v.ChangeView(visibility, v.tx.Now)
	return v.tx.Save(v.Delivery)
}
