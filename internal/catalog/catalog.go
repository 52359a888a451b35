// Package catalog is the use case of queues: their settings, and which of them
// subscribe to a topic.
package catalog

import (
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/delivery"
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
}

// New returns the catalog of s.
func New(s *store.Store, targets Targets) *Catalog {
	return &Catalog{store: s, targets: targets}
}

// Get returns one queue.
func (c *Catalog) Get(ctx context.Context, name string) (client.Queue, error) {
	return store.Read(ctx, c.store, func(v *store.View) (client.Queue, error) {
		q, err := In(v).Queue(name)
		if err != nil {
			return client.Queue{}, err
		}
		return show(v, q)
	})
}

// List returns a page of queues, by name.
func (c *Catalog) List(ctx context.Context, page client.Page) (client.List[client.Queue], error) {
	return store.Read(ctx, c.store, func(v *store.View) (list client.List[client.Queue], err error) {
		found, err := v.Queues(store.Page(page))
		if err != nil {
			return list, err
		}
		for i := range found.Rows {
			q, err := decode(&found.Rows[i])
			if err != nil {
				return list, err
			}
			shown, err := show(v, q)
			if err != nil {
				return list, err
			}
			list.Items = append(list.Items, shown)
		}
		list.NextCursor = found.Next
		return list, nil
	})
}

// Watch tells fn of every queue, and from then on of each change; a deleted queue
// is nil. It must be called before requests are served. store.Watch says what fn may do.
func (c *Catalog) Watch(ctx context.Context, fn func(name string, q *Queue)) error {
	queues, err := store.Read(ctx, c.store, all)
	if err != nil {
		return err
	}
	for _, q := range queues {
		fn(q.Name, q)
	}
	c.store.Watch(func(news store.News) {
		for name, row := range news.Queues {
			if row == nil {
				fn(name, nil)
			} else if q, err := decode(row); err == nil { // it cannot fail: save has just made the row
				fn(name, q)
			}
		}
	})
	return nil
}

// show returns q as clients see it, with no secret in it.
func show(v *store.View, q *Queue) (client.Queue, error) {
	n, err := v.Counts(q.Name)
	return client.Queue{
		QueueSettings:   withoutSecrets(q.QueueSettings),
		Paused:          q.Paused,
		ManagedByConfig: q.Managed,
		Counts: client.Counts{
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
		},
	}, err
}
