package retention

import (
	"context"
	"time"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store"
)

// recordsRest can be long, since none of these takes much room.
const recordsRest = 6 * time.Hour

type record struct {
	prune   store.Prune
	keep    time.Duration
	perStep int
}

// RunRecords removes what belongs to no queue's retention, until ctx ends.
func (k *Keeper) RunRecords(ctx context.Context) {
	records := []record{
		{store.PruneAudit, k.audit, stepRows},
		{store.PruneRedrives, k.audit, stepRows},
		{store.PruneTenants, 0, stepRows},
		{store.PruneTokens, 0, stepRows},
		{store.PruneDeduplication, 0, stepRows},
		{store.PruneMinutes, limit.ChartSpan, stepRows},
		{store.PruneUnrouted, catalog.DefaultRetention.Std(), mostBytes / limit.Payload},
	}
	bell := wake.NewBell()
	alarm := wake.NewAlarm(bell.Ring)
	defer alarm.Stop()
	wake.Loop(ctx, bell, k.log, func(ctx context.Context) (err error) {
		alarm.Set(recordsRest)
		for i := 0; i < len(records) && err == nil; i++ {
			err = k.prune(ctx, records[i])
		}
		return err
	})
}

func (k *Keeper) prune(ctx context.Context, r record) error {
	for from := int64(0); ; {
		next, err := store.Write(ctx, k.store, func(tx *store.Tx) (int64, error) { return r.prune(tx, tx.Now.Add(-r.keep), r.perStep, from) })
		from = next
		if next == 0 {
			return err
		}
	}
}
