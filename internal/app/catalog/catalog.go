// Package catalog is the use case of queues: their settings, and which of them
// subscribe to a topic.
package catalog

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store"
)

// Targets is what the catalog needs to know about pushing.
type Targets interface {
	// Check refuses a target that could never be pushed to.
	Check(client.Push) error
	// NewSecret returns a fresh secret for signing.
	NewSecret() string
}

// Catalog reads and changes queues.
type Catalog struct {
	store   *store.Store
	targets Targets
	recent  atomic.Pointer[sync.Map] // see Recent
}

// New returns the catalog of s.
func New(s *store.Store, targets Targets) *Catalog {
	c := &Catalog{store: s, targets: targets}
	c.recent.Store(&sync.Map{})
	s.Watch(c.forgetRecent)
	return c
}

// Get returns one queue.
func (c *Catalog) Get(ctx context.Context, who auth.Caller, name string) (client.Queue, error) {
	return store.Read(ctx, c.store, func(v *store.View) (client.Queue, error) {
		q, err := In(v).QueueFor(who, name)
		if err != nil {
			return client.Queue{}, err
		}
		return show(v, who, q)
	})
}

// Filter narrows a list of queues. Its fields are joined by AND.
type Filter struct{ NameHas, NameBegins, Provider, DeadLetterQueue string }

// List returns a page of the caller's queues that match, by name.
func (c *Catalog) List(ctx context.Context, who auth.Caller, f Filter, page client.Page) (client.List[client.Queue], error) {
	return store.Read(ctx, c.store, func(v *store.View) (list client.List[client.Queue], err error) {
		filter := store.QueueFilter{Among: who.Queues(), NameHas: f.NameHas, NameBegins: f.NameBegins, Provider: f.Provider, DeadLetterQueue: f.DeadLetterQueue}
		found, err := v.Queues(filter, store.Page(page))
		if err != nil {
			return list, err
		}
		queues := make([]*Queue, len(found.Rows))
		for i := range found.Rows {
			if queues[i], err = decode(&found.Rows[i]); err != nil {
				return list, err
			}
		}
		list.NextCursor = found.Next
		list.Items, err = showAll(v, who, queues)
		return list, err
	})
}

// show returns q as clients see it, with no secret in it.
func show(v *store.View, who auth.Caller, q *Queue) (client.Queue, error) {
	shown, err := showAll(v, who, []*Queue{q})
	return shown[0], err
}

func showAll(v *store.View, who auth.Caller, queues []*Queue) ([]client.Queue, error) {
	names, shown := make([]string, len(queues)), make([]client.Queue, len(queues))
	for i, q := range queues {
		names[i] = q.Name
	}
	counts, err := v.Counts(names...)
	for i, q := range queues {
		shown[i] = client.Queue{
			QueueSettings: withoutSecrets(q.QueueSettings, who), Paused: q.Paused, ManagedByConfig: q.Managed, Counts: ShowCounts(counts[q.Name]),
		}
		switch p, own, err := q.PaceAt(v.Now); {
		case err != nil:
			return shown, err
		case own.Holding() && p.Pacer.Health() != pace.Down:
			shown[i].Pace, shown[i].OwnPace = new(own.Pace(v.Now)), true
		case p.Holding():
			shown[i].Pace = new(p.Pace(v.Now))
		}
	}
	return shown, err
}

// ShowCounts returns counts as clients see them.
func ShowCounts(n store.Counts) client.Counts {
	return client.Counts{
		Pending:   n[delivery.Pending],
		Retrying:  n[delivery.Retrying],
		Leased:    n[delivery.Leased],
		Paused:    n[delivery.Paused],
		Dead:      n[delivery.Dead],
		Delivered: n[delivery.Delivered],
		Obsolete:  n[delivery.Obsolete],
		Expired:   n[delivery.Expired],
		Cancelled: n[delivery.Cancelled],
		Dismissed: n[delivery.Dismissed],
	}
}
