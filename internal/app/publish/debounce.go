package publish

import (
	"slices"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// debouncing knows which deliveries the events of one write may supersede: stored ones, and those of earlier events in it.
type debouncing struct {
	stored []*store.Delivery
	latest map[series][]*delivery.Delivery
}

type series struct{ queue, key string }

func loadDebouncing(tx *store.Tx, drafts []draft) (b debouncing, err error) {
	var keys []string
	for i := range drafts {
		if d := &drafts[i]; d.Debounce != nil && d.refusal == nil {
			keys = append(keys, d.Debounce.Key)
		}
	}
	b.latest = map[series][]*delivery.Delivery{}
	b.stored, err = tx.Debounced(keys)
	for _, d := range b.stored {
		s := series{d.Queue, d.DebounceKey}
		b.latest[s] = append(b.latest[s], &d.Delivery)
	}
	return b, err
}

func (b *debouncing) add(d *delivery.Delivery, asked *client.Debounce, now time.Time) {
	s := series{d.Queue, asked.Key}
	if d.Debounce(delivery.Debounce{Key: asked.Key, Wait: asked.Wait.Std(), MaxWait: asked.MaxWait.Std()}, b.latest[s], now) {
		b.latest[s] = []*delivery.Delivery{d}
	}
}

// save stores those that were there before, and have been superseded.
func (b *debouncing) save(tx *store.Tx) error {
	return tx.Save(slices.DeleteFunc(b.stored, func(d *store.Delivery) bool { return d.State.Live() })...)
}
