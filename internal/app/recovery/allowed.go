package recovery

import (
	"context"

	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Allowed returns what an operator could do to a delivery now.
func (r *Recovery) Allowed(ctx context.Context, who auth.Caller, id string) (delivery.Allowed, error) {
	return store.Read(ctx, r.store, func(v *store.View) (none delivery.Allowed, _ error) {
		d, err := loadDelivery(v, who, id)
		if err != nil {
			return none, err
		}
		q, err := catalog.In(v).QueueOrDefault(d.Queue)
		if err != nil {
			return none, err
		}
		return d.Allows(q.Policy(), v.Now), nil
	})
}
