package catalog

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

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

// Attend calls look for each queue that it is wanted for: at first, after each change, and when the wait that
// look has returned is over. A wait of 0 asks for no further call. It goes on until ctx ends.
func (c *Catalog) Attend(ctx context.Context, log *slog.Logger, wanted func(*Queue) bool, look func(ctx context.Context, queue string) (wait time.Duration, _ error)) {
	due := wake.NewNames()
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() {
		c.Follow(ctx, log, func(name string, q *Queue) {
			if q != nil && wanted(q) {
				due.Add(name)
			}
		})
	})
	alarms := map[string]*wake.Alarm{}
	wake.Loop(ctx, due.Bell, log, func(ctx context.Context) (failures error) {
		for _, name := range due.Take() {
			if alarms[name] == nil {
				alarms[name] = wake.NewAlarm(func() { due.Add(name) })
			}
			alarms[name].Stop()
			switch wait, err := look(ctx, name); {
			case err != nil:
				failures = errors.Join(failures, err)
				due.Add(name)
			case wait > 0:
				alarms[name].Set(wait)
			default:
				delete(alarms, name)
			}
		}
		return failures
	})
	for _, alarm := range alarms {
		alarm.Stop()
	}
}
