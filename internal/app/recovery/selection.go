package recovery

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store"
)

// A search through the dead may be long, so it runs on a snapshot, where it holds up no live
// traffic. What it selects is then changed a batch per commit, and checked again for that.

// filterOf keeps to the caller's queues and tenants, and refuses one who names others. queue is empty for a call that names none.
func filterOf(who auth.Caller, queue string, s client.Selector) (f store.Filter, _ error) {
	who, tenants, tenantErr := who.NarrowTenants(s.Tenant)
	queues, queuesErr := queuesOf(who, queue, s.Queues)
	group, groupErr := parseErrorGroup(s.ErrorGroup)
	err := cmp.Or(tenantErr, queuesErr, groupErr)
	if s.Topic != "" {
		err = cmp.Or(err, topic.CheckPattern("topic", s.Topic))
	}
	f = store.Filter{
		Queues: queues, Tenants: tenants, EventID: s.EventID, Entity: s.Entity, Classes: classes(s.Class), MaybeSent: s.MaybeSent,
		Topic: s.Topic, ErrorGroup: group, FinishedAfter: s.DeadAfter.Std(), FinishedBefore: s.DeadBefore.Std(),
	}
	if s.DeliveryIDs != nil {
		f.IDs = make([]delivery.ID, len(s.DeliveryIDs))
	}
	for i := 0; i < len(f.IDs) && err == nil; i++ {
		f.IDs[i], err = parseID(fmt.Sprintf("delivery_ids[%d]", i), s.DeliveryIDs[i])
	}
	return f, err
}

// namedQueues returns those that a call names, in its route or in its selector.
func namedQueues(queue string, selected []string) []string {
	if queue != "" {
		return []string{queue}
	}
	return slices.Compact(slices.Sorted(slices.Values(selected)))
}

func queuesOf(who auth.Caller, queue string, selected []string) ([]string, error) {
	named := namedQueues(queue, selected)
	if queue != "" && selected != nil {
		return nil, refuse.Invalid("queues", "cannot be given along with a queue; name the queues in one place")
	} else if len(named) == 0 {
		return who.Queues(), nil
	}
	return named, cmp.Or(refuse.UnlessFew("queues", len(named), limit.Batch), who.NeedsQueues(named))
}

// readDead runs a search through the dead. It refuses a queue that does not exist, which is likelier to be misspelt than empty.
func readDead[T any](ctx context.Context, r *Recovery, who auth.Caller, queue string, s client.Selector, search func(*store.View, store.Filter) (T, error)) (none T, _ error) {
	filter, err := filterOf(who, queue, s)
	if err != nil {
		return none, err
	}
	return store.Read(ctx, r.store, func(v *store.View) (T, error) {
		queues := catalog.In(v)
		for _, name := range namedQueues(queue, s.Queues) {
			if _, err := queues.Queue(name); err != nil {
				return none, err
			}
		}
		return search(v, filter)
	})
}

func parseErrorGroup(given string) (store.ErrorGroupID, error) {
	id, ok := store.ParseErrorGroupID(given)
	if !ok && given != "" {
		return 0, refuse.Invalid("error_group", "is not the id of a group, which looks like %s", store.ErrorGroupID(0x5e1f0c93ab42))
	}
	return id, nil
}

func parseID(field, given string) (delivery.ID, error) {
	id, ok := delivery.ParseID(given)
	if !ok {
		return 0, refuse.Invalid(field, "is not a delivery id, which looks like %s", delivery.ID(42))
	}
	return id, nil
}

// boundOf returns the most that a call may select. It must be bounded, by a number or by what it names.
func boundOf(s client.Selector, given int, verb string) (int, error) {
	if given == 0 && s.DeliveryIDs == nil && s.EventID == "" {
		return 0, refuse.Invalid("limit", "is required unless delivery_ids or event_id is given: say how many to %s at most", verb)
	}
	return cmp.Or(given, limit.Selection), refuse.UnlessCount("limit", given, limit.Selection)
}

func selected(d *store.Summary) store.Selected { return store.Selected{ID: d.ID, Attempts: d.Attempts} }

// stillDead loads a selection, with nil in the place of each that something has happened to. One
// that has been attempted since may be dead again, but that is not the death that was chosen.
func stillDead(tx *store.Tx, selection []store.Selected) ([]*store.Delivery, error) {
	ids, dead := make([]delivery.ID, len(selection)), make([]*store.Delivery, len(selection))
	for i, s := range selection {
		ids[i] = s.ID
	}
	found, err := tx.Deliveries(ids...)
	for i, s := range selection {
		if d := found[s.ID]; d != nil && d.State == delivery.Dead && d.Attempts == s.Attempts {
			dead[i] = d
		}
	}
	return dead, err
}

// classes is the list of the one class that a filter names, if it names one.
func classes(class string) []string {
	if class == "" {
		return nil
	}
	return []string{class}
}
