package catalog

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Description is what an edge needs to know of a queue to translate a call. It has no secrets, and must not be changed.
type Description struct {
	client.QueueSettings
	// Sources are the queues whose dead-letter queue it is.
	Sources              []string
	CreatedAt, ChangedAt time.Time // zero if unknown
}

// Describe returns a queue as it is now. A caller who is limited to tenants may see that, since it tells of none.
func (c *Catalog) Describe(ctx context.Context, who auth.Caller, name string) (*Description, error) {
	if err := needsQueueAlone(who, name); err != nil {
		return nil, err
	}
	return store.ReadBriefly(ctx, c.store, func(v *store.View) (*Description, error) {
		queues := In(v)
		q, err := queues.Queue(name)
		if err != nil {
			return nil, err
		}
		d := &Description{QueueSettings: withoutSecrets(q.QueueSettings, auth.Caller{}), CreatedAt: q.row.CreatedAt, ChangedAt: q.row.ChangedAt}
		d.Sources, err = queues.Sources(name)
		return d, err
	})
}

func needsQueueAlone(who auth.Caller, name string) error {
	who, _, _ = who.NarrowTenants("") // only a tenant that is asked for can be refused
	return who.NeedsQueue(name)
}

// Recent is Describe for calls that are too frequent for a read each. It knows of each change
// that this node has answered for, and of another node's within about a second.
func (c *Catalog) Recent(ctx context.Context, who auth.Caller, name string) (*Description, error) {
	recent := c.recent.Load()
	if known, ok := recent.Load(name); ok {
		return known.(*Description), needsQueueAlone(who, name)
	}
	d, err := c.Describe(ctx, who, name)
	if err == nil {
		recent.Store(name, d)
	}
	return d, err
}

// forgetRecent forgets all, since a change of one queue may change the sources of others.
// A read that was under way then puts its answer where nobody looks.
func (c *Catalog) forgetRecent(news store.News) {
	if len(news.Queues) > 0 {
		c.recent.Store(&sync.Map{})
	}
}

// Depth is how much a queue holds, with the dead of its sources.
type Depth struct {
	Visible int
	Hidden  int // leased, paused, or dead and being looked at
	Delayed int
}

// Depth leaves out the sources that are not the caller's.
func (c *Catalog) Depth(ctx context.Context, who auth.Caller, name string) (Depth, error) {
	if err := who.NeedsQueue(name); err != nil {
		return Depth{}, err
	}
	return store.Read(ctx, c.store, func(v *store.View) (Depth, error) {
		own, ownErr := v.Totals([]string{name})
		delayed, delayedErr := v.NotYetDue(name)
		sources, err := v.QueueNames(store.QueueFilter{Among: who.Queues(), DeadLetterQueue: name})
		depth := Depth{Visible: own.Waiting() - delayed, Hidden: own[delivery.Leased] + own[delivery.Paused], Delayed: delayed}
		if err := cmp.Or(ownErr, delayedErr, err); err != nil || len(sources) == 0 {
			return depth, err
		}
		theirs, theirsErr := v.Totals(sources)
		hidden, err := v.HiddenDead(sources)
		depth.Visible, depth.Hidden = depth.Visible+theirs[delivery.Dead]-hidden, depth.Hidden+hidden
		return depth, cmp.Or(theirsErr, err)
	})
}
