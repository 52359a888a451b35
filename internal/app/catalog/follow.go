package catalog

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store"
)

// Follow tells fn of every queue, and then of each change on any node, until ctx ends.
// A deleted queue is nil. fn hears soon after a change, so it must decide nothing by it.
func (c *Catalog) Follow(ctx context.Context, log *slog.Logger, fn func(name string, q *Queue)) {
	changed := wake.NewNames() // news may come out of order, so they are read afresh
	c.store.Watch(func(news store.News) { changed.Add(news.Queues...) })
	begun := false
	wake.Loop(ctx, changed.Bell, log, func(ctx context.Context) error {
		names := changed.Take()
		queues, err := store.Read(ctx, c.store, func(v *store.View) (map[string]*Queue, error) {
			return reread(v, names, !begun)
		})
		if err != nil {
			changed.Add(names...)
			return err
		}
		begun = true
		for _, name := range slices.Sorted(maps.Keys(queues)) {
			fn(name, queues[name])
		}
		return nil
	})
}

// reread returns the named queues, and all others too if that is asked for or is less work.
func reread(v *store.View, names []string, everything bool) (_ map[string]*Queue, err error) {
	lookup := In(v)
	if everything || len(names) > 100 {
		if lookup.queues, err = all(v); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(names) && err == nil; i++ {
		lookup.queues[names[i]], err = lookup.find(names[i])
	}
	return lookup.queues, err
}
