package catalog

import (
	"context"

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
