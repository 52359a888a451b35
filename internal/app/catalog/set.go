package catalog

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

// Set creates a queue or changes its settings. A secret that it had to make is in its answer, and in no other.
func (c *Catalog) Set(ctx context.Context, who auth.Caller, given client.QueueSettings, change client.Change) (client.Queue, error) {
	return c.set(ctx, who, given.Name, change, func(*Queue) (client.QueueSettings, error) { return given, nil })
}

// Revise is Set for settings that follow from those that there are, which cannot change meanwhile. old is nil
// for a new queue. The settings that revise returns are whole, and it may be run again.
func (c *Catalog) Revise(ctx context.Context, who auth.Caller, name string, revise func(old *client.QueueSettings) (client.QueueSettings, error)) error {
	_, err := c.set(ctx, who, name, client.Change{Replace: true}, func(old *Queue) (client.QueueSettings, error) {
		if old == nil {
			return revise(nil)
		}
		shown := withoutSecrets(old.QueueSettings, auth.Admin)
		shown.SQS.Tags = maps.Clone(shown.SQS.Tags)
		return revise(&shown)
	})
	return err
}

func (c *Catalog) set(ctx context.Context, who auth.Caller, name string, change client.Change, give func(*Queue) (client.QueueSettings, error)) (client.Queue, error) {
	if err := cmp.Or(who.NeedsQueue(name), refuse.UnlessName("name", name)); err != nil {
		return client.Queue{}, err
	}
	return store.Write(ctx, c.store, func(tx *store.Tx) (shown client.Queue, err error) {
		old, err := lockQueue(tx, name)
		if err != nil {
			return shown, err
		}
		given, err := give(old)
		if err := cmp.Or(err, checkUnmanaged(old)); err != nil {
			return shown, err
		}
		settings, err := c.amend(old, given, change)
		if err != nil {
			return shown, err
		}
		if err := checkReach(who, settings, old); err != nil {
			return shown, err
		}
		if old != nil && old.Push != nil && slices.Contains(change.Unset, secretsField) {
			old.Push.Webhook.Secrets = nil // or they would be kept
		}
		q := &Queue{QueueSettings: settings}
		entry, made, err := c.succeed(who, q, old)
		if entry != nil && err == nil {
			err = cmp.Or(saveAudited(tx, q, *entry), checkDeadLetterQueue(&tx.View, q, old))
		}
		if err != nil {
			return shown, err
		}
		if shown, err = show(&tx.View, who, q); made != "" {
			shown.Push.Webhook.Secrets = []string{made}
		}
		return shown, err
	})
}

// checkReach keeps a caller with limits from using its own queue to hear others' events, to slow their provider
// down, to put dead letters before their consumers, or to send with the server's credentials wherever it likes.
func checkReach(who auth.Caller, s client.QueueSettings, old *Queue) (err error) {
	if old == nil || old.Provider != s.Provider {
		err = who.NeedsQueue(s.Provider)
	}
	if dlq := s.SQS.DeadLetterQueue; dlq != "" && (old == nil || dlq != old.SQS.DeadLetterQueue) {
		err = cmp.Or(err, who.NeedsQueue(dlq))
	}
	if to := destinationOf(s); to.Name != "" && (old == nil || to != destinationOf(old.QueueSettings)) {
		err = cmp.Or(err, who.NeedsEverything())
	}
	for _, pattern := range s.Topics {
		if old == nil || !slices.Contains(old.Topics, pattern) {
			err = cmp.Or(err, who.NeedsTopics(pattern))
		}
	}
	return err
}

func destinationOf(s client.QueueSettings) (to client.Destination) {
	if s.Push != nil {
		to = s.Push.Connector
	}
	to.Timeout = 0
	return to
}

// succeed readies q to take the place of old, which may be nil. Services set their queues at
// every start, so for settings that change nothing it returns no audit entry, and nothing is to be saved.
func (c *Catalog) succeed(who auth.Caller, q, old *Queue) (entry *store.AuditEntry, madeSecret string, err error) {
	if old != nil {
		q.Paused, q.Gone, q.Deleting = old.Paused, old.Gone, old.Deleting
		if q.Provider == old.Provider {
			q.row = old.row
		}
	}
	if madeSecret, err = c.keepSecrets(q, old); err != nil || reflect.DeepEqual(q, old) {
		return nil, "", err
	}
	entry = &store.AuditEntry{Actor: who.Name, Action: "set", Result: "changed"}
	if old == nil {
		entry.Result, old = "created", byDefault(q.Name)
	}
	entry.Detail, err = Difference(old.QueueSettings, q.QueueSettings)
	return entry, madeSecret, err
}

func saveAudited(tx *store.Tx, q *Queue, entry store.AuditEntry) error {
	if err := save(tx, q); err != nil {
		return err
	}
	entry.Queue = q.Name
	return tx.Audit(entry)
}

func checkUnmanaged(q *Queue) error {
	if q != nil && q.Managed {
		return refuse.Declared("queue", q.Name)
	}
	return nil
}
