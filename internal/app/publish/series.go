package publish

import (
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// debounce lets a new delivery take the place of earlier ones, which may be stored or of the same group.
func (a *accept) debounce(w *delivery.Delivery, asked *client.Debounce) {
	stored := a.set.Debounced(w.Queue, asked.Key)
	earlier := make([]*delivery.Delivery, len(stored))
	for i, d := range stored {
		earlier[i] = &d.Delivery
	}
	if w.Debounce(delivery.Debounce{Key: asked.Key, Wait: asked.Wait.Std(), MaxWait: asked.MaxWait.Std()}, earlier, a.set.Now) {
		for _, d := range stored {
			a.set.Save(d)
		}
	}
}

// replace ends the earlier deliveries that have the replace key of a new one.
func (a *accept) replace(w *delivery.Delivery) {
	for _, earlier := range a.replaced(w.Queue, w.ReplaceKey) {
		if earlier.Supersede(w.EventID, a.set.Now) {
			a.set.Save(earlier)
		}
	}
}

// makesRoom reports whether a draft ends as much of a queue's backlog as it adds.
func (a *accept) makesRoom(d *draft, queue string) bool {
	return slices.ContainsFunc(a.replaced(queue, d.ReplaceKey), func(earlier *store.Delivery) bool {
		return earlier.State.Queued()
	})
}

func (a *accept) replaced(queue, key string) []*store.Delivery {
	if key == "" {
		return nil
	}
	return a.set.Replaceable(queue, key)
}
