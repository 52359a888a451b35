package publish

import (
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

// This file is about a draft whose id is taken: it is a duplicate, or a conflict.

// repeat tells a duplicate what has become of the first deliveries, as far as those are still kept.
func (a *accept) repeat(d *draft, earlier *store.Event) (*client.Published, error) {
	if err := a.checkReach(earlier); err != nil {
		return nil, err
	}
	if differs := difference(d, earlier, a.sameTime(d, earlier)); differs != "" {
		return nil, refuse.With(client.CodeEventConflict,
			"event %q was published before with %s; an event never changes, so give this one a new id", d.ID, differs)
	}
	p := published(earlier)
	p.Duplicate = true
	for i, branch := range earlier.FanOut {
		if kept := a.set.Summary(branch.ID); kept != nil {
			p.Deliveries[i].State = client.State(kept.State)
		}
	}
	return p, nil
}

// checkReach tells a caller nothing of an event that it could not have published, not even whether a guess at it is right.
func (a *accept) checkReach(earlier *store.Event) error {
	if !a.who.CouldRoute(earlier) {
		return refuse.With(client.CodeForbidden, "the id is that of an event beyond the reach of token %s; give this one its own", a.who.Name)
	}
	return nil
}

// sameTime reports whether d asks for the due time that the earlier event did. If that is not on record, its deliveries have to tell.
func (a *accept) sameTime(d *draft, earlier *store.Event) bool {
	due := d.timing().Due(earlier.PublishedAt)
	if !earlier.RunAt.IsZero() {
		return due.Equal(earlier.RunAt)
	}
	same := true
	for _, branch := range earlier.FanOut {
		if kept := a.set.Summary(branch.ID); kept != nil {
			same = kept.CouldHaveStarted(due)
			if same {
				break
			}
		}
	}
	return same
}

// difference names what the earlier event had and d has not, or returns "".
func difference(d *draft, earlier *store.Event, sameTime bool) string {
	sameQueues := earlier.Named == (len(d.Queues) > 0) && (!earlier.Named || slices.Equal(earlier.Queues(), d.Queues))
	switch {
	// Nothing is left of an erased payload to compare with, and a repeat must not bring it back.
	case earlier.Checksum != 0 && earlier.Checksum != d.checksum:
		return "another payload"
	case earlier.Topic != d.Topic:
		return "another topic"
	case earlier.Tenant != d.Tenant:
		return "another tenant"
	case !sameQueues:
		return "other queues"
	case !sameTime:
		return "another run_at or delay"
	}
	return ""
}
