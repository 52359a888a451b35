package catalog

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/refuse"
	"github.com/reknock/reknock/internal/store"
)

// Set creates a queue or replaces its settings. A secret that it had to make is
// in its answer, and in no other.
func (c *Catalog) Set(ctx context.Context, who auth.Caller, settings client.QueueSettings) (client.Queue, error) {
	settings, err := Resolve(settings, c.targets)
	if err := cmp.Or(who.NeedsQueue(settings.Name), err); err != nil {
		return client.Queue{}, err
	}
	return store.Write(ctx, c.store, func(tx *store.Tx) (shown client.Queue, err error) {
		old, err := In(&tx.View).find(settings.Name)
		if err != nil {
			return shown, err
		}
		if err := cmp.Or(checkUnmanaged(old), checkReach(who, settings, old)); err != nil {
			return shown, err
		}
		q := &Queue{QueueSettings: settings}
		made, err := c.replace(tx, who, q, old)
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
// down, or to send with the server's credentials wherever it likes.
func checkReach(who auth.Caller, s client.QueueSettings, old *Queue) (err error) {
	if old == nil || old.Provider != s.Provider {
		err = who.NeedsQueue(s.Provider)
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

// Declared is what Declare did that its operator should hear of.
type Declared struct {
	Dropped      []string // queues that the file no longer declares; they stay, and the API may change them
	UnseenSecret []string // queues that sign with a secret that was made here, which nobody has seen
}

// Declare makes the queues of the config file, all or none. settings must have passed Resolve.
func (c *Catalog) Declare(ctx context.Context, settings []client.QueueSettings) (Declared, error) {
	return store.Write(ctx, c.store, func(tx *store.Tx) (result Declared, err error) {
		others, err := all(&tx.View)
		if err != nil {
			return result, err
		}
		for _, s := range settings {
			made, err := c.replace(tx, auth.Config, &Queue{QueueSettings: s, Managed: true}, others[s.Name])
			if err != nil {
				return result, err
			} else if made != "" {
				result.UnseenSecret = append(result.UnseenSecret, s.Name)
			}
			delete(others, s.Name)
		}
		result.Dropped, err = dropUndeclared(tx, others)
		return result, err
	})
}

func dropUndeclared(tx *store.Tx, undeclared map[string]*Queue) (dropped []string, err error) {
	for _, q := range undeclared {
		if !q.Managed {
			continue
		}
		q.Managed = false
		dropped = append(dropped, q.Name)
		entry := store.AuditEntry{Actor: auth.Config.Name, Action: "set", Reason: "no longer in the config file", Result: "changed"}
		if err := saveAudited(tx, q, entry); err != nil {
			return nil, err
		}
	}
	return dropped, nil
}

// replace puts q in the place of old, which may be nil. Services set their queues at
// every start, so settings that change nothing leave no audit entry.
func (c *Catalog) replace(tx *store.Tx, who auth.Caller, q, old *Queue) (madeSecret string, err error) {
	if old != nil {
		if q.Paused, q.Gone = old.Paused, old.Gone; q.Provider == old.Provider {
			q.provider = old.provider
		}
	}
	if madeSecret, err = c.keepSecrets(q, old); err != nil || reflect.DeepEqual(q, old) {
		return "", err
	}
	entry := store.AuditEntry{Actor: who.Name, Action: "set", Result: "changed"}
	if old == nil {
		entry.Result, old = "created", byDefault(q.Name)
	}
	if entry.Detail, err = Difference(old.QueueSettings, q.QueueSettings); err != nil {
		return "", err
	}
	return madeSecret, saveAudited(tx, q, entry)
}

// Pause stops a queue's new attempts. Events are still accepted, and running attempts finish.
func (c *Catalog) Pause(ctx context.Context, who auth.Caller, name, reason string) (client.Queue, error) {
	return c.setPaused(ctx, who, name, true, false, store.AuditEntry{Action: "pause", Reason: reason, Result: "paused"})
}

// PauseAsGone is Pause for a queue whose target wants nothing more. That is an alert until it is resumed.
func (c *Catalog) PauseAsGone(ctx context.Context, name string) error {
	entry := store.AuditEntry{Action: "pause", Reason: "its target answered that it is gone", Result: "paused"}
	_, err := c.setPaused(ctx, auth.Server, name, true, true, entry)
	return err
}

// Resume undoes Pause.
func (c *Catalog) Resume(ctx context.Context, who auth.Caller, name, reason string) (client.Queue, error) {
	return c.setPaused(ctx, who, name, false, false, store.AuditEntry{Action: "resume", Reason: reason, Result: "resumed"})
}

func (c *Catalog) setPaused(ctx context.Context, who auth.Caller, name string, paused, gone bool, entry store.AuditEntry) (_ client.Queue, err error) {
	entry.Actor = who.Name
	if entry.Reason, err = refuse.UnlessReason(entry.Reason); err != nil {
		return client.Queue{}, err
	}
	return store.Write(ctx, c.store, func(tx *store.Tx) (client.Queue, error) {
		q, err := In(&tx.View).QueueFor(who, name)
		if err == nil && (q.Paused != paused || gone && !q.Gone) {
			q.Paused, q.Gone = paused, gone
			err = saveAudited(tx, q, entry)
		}
		if err != nil {
			return client.Queue{}, err
		}
		return show(&tx.View, who, q)
	})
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
		return refuse.With(client.CodeManagedByConfig,
			"queue %s is declared in the server's config file; change it there, and restart the server", q.Name)
	}
	return nil
}
