package checker

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/reknock/reknock/client"
)

// Ending is what a server says once all work is over.
type Ending struct {
	Queues     []client.Queue
	Providers  []client.Provider
	Tenants    []client.Tenant
	Deliveries []client.DeliveryRecord
	Redrives   []client.Redrive
	Audit      []client.AuditEntry // oldest first
	// SeveralWriters is for the caller to set, if claims could be decided at the same time.
	SeveralWriters bool
}

// Ask reads all of it.
func Ask(ctx context.Context, c *client.Client) (e Ending, err error) {
	var listed []client.Delivery
	err = errors.Join(
		collect(&e.Queues, c.Queues(ctx)), collect(&e.Providers, c.Providers(ctx)), collect(&e.Redrives, c.Redrives(ctx)),
		collect(&e.Audit, c.Audit(ctx, client.AuditFilter{})), collect(&listed, c.Deliveries(ctx, client.DeliveryFilter{})),
		collect(&e.Tenants, c.Tenants(ctx, client.TenantFilter{})),
	)
	slices.Reverse(e.Audit)
	e.Deliveries = make([]client.DeliveryRecord, len(listed))
	for i := 0; i < len(listed) && err == nil; i++ {
		e.Deliveries[i], err = c.Delivery(ctx, listed[i].ID)
	}
	return e, err
}

func collect[T any](into *[]T, list iter.Seq2[T, error]) error {
	for item, err := range list {
		if err != nil {
			return err
		}
		*into = append(*into, item)
	}
	return nil
}
