package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/store"
)

// Declared is what Declare did that its operator should hear of.
type Declared struct {
	Dropped      []string // queues that the file no longer declares; they stay, and the API may change them
	UnseenSecret []string // queues that sign with a secret that was made here, which nobody has seen
}

// Declare makes the queues of the config file, all or none. settings must have passed Resolve.
func (c *Catalog) Declare(ctx context.Context, settings []client.QueueSettings) (Declared, error) {
	return store.Write(ctx, c.store, func(tx *store.Tx) (Declared, error) {
		if err := tx.LockQueues(); err != nil { // keeps out other changes of queues, and writes that use very many
			return Declared{}, err
		}
		stored, err := all(&tx.View)
		if err != nil {
			return Declared{}, err
		}
		d := declaration{queues: map[string]*Queue{}, entries: map[string]store.AuditEntry{}}
		undeclared := maps.Clone(stored)
		for _, s := range settings {
			if err := d.declare(c, s, stored[s.Name]); err != nil {
				return Declared{}, err
			}
			delete(undeclared, s.Name)
		}
		d.drop(undeclared)
		return d.Declared, d.save(tx, stored)
	})
}

// declaration is the queues that a config file changes, and their audit entries, by name.
type declaration struct {
	Declared
	queues  map[string]*Queue
	entries map[string]store.AuditEntry
}

func (d *declaration) declare(c *Catalog, s client.QueueSettings, old *Queue) error {
	q := &Queue{QueueSettings: s, Managed: true}
	entry, made, err := c.succeed(auth.Config, q, old)
	if entry != nil {
		d.queues[q.Name], d.entries[q.Name] = q, *entry
	}
	if made != "" {
		d.UnseenSecret = append(d.UnseenSecret, q.Name)
	}
	return err
}

func (d *declaration) drop(undeclared map[string]*Queue) {
	for name, q := range undeclared {
		if q.Managed {
			q.Managed, d.Dropped, d.queues[name] = false, append(d.Dropped, name), q
			d.entries[name] = store.AuditEntry{Actor: auth.Config.Name, Action: "set", Reason: "no longer in the config file", Result: "changed"}
		}
	}
}

func (d *declaration) save(tx *store.Tx, old map[string]*Queue) error {
	names := slices.Sorted(maps.Keys(d.queues))
	err := tx.LockQueues(names...)
	for i := 0; i < len(names) && err == nil; i++ {
		err = saveAudited(tx, d.queues[names[i]], d.entries[names[i]])
	}
	for i := 0; i < len(names) && err == nil; i++ { // only now, since a dead-letter queue may be declared after its source
		if err = checkDeadLetterQueue(&tx.View, d.queues[names[i]], old[names[i]]); err != nil {
			err = fmt.Errorf("queue %s: %w", names[i], err)
		}
	}
	return err
}
