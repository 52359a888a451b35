package recovery

import (
	"cmp"
	"fmt"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// A search through the dead may be long, so it runs on a snapshot, where it holds up no live
// traffic. What it selects is then changed a batch per commit, and checked again for that.

func filterOf(queue string, s client.Selector) (f store.Filter, err error) {
	f = store.Filter{
		Queues: []string{queue}, EventID: s.EventID, Entity: s.Entity, Classes: classes(s.Class), MaybeSent: s.MaybeSent,
		FinishedAfter: s.DeadAfter.Std(), FinishedBefore: s.DeadBefore.Std(),
	}
	if s.DeliveryIDs != nil {
		f.IDs = make([]delivery.ID, len(s.DeliveryIDs))
	}
	for i := 0; i < len(f.IDs) && err == nil; i++ {
		f.IDs[i], err = parseID(fmt.Sprintf("delivery_ids[%d]", i), s.DeliveryIDs[i])
	}
	return f, err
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
