package publish

import (
	"cmp"
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store"
)

// Relayed is an event that a source has made of a message.
type Relayed struct {
	client.Event
	Attributes string // see store.Metadata
	// Overfill has even a full queue take it. It is for a message that would be at risk if it went back to its broker.
	Overfill bool
}

// Relay is PublishBatch for the events of a source. If a queue is full it accepts none, and returns that refusal.
func (p *Publisher) Relay(ctx context.Context, events []Relayed) ([]client.PublishResult, error) {
	drafts := make([]draft, len(events))
	for i, event := range events {
		drafts[i] = newDraft(auth.Server, event.Event, event.Attributes, limit.Payload)
		drafts[i].overfill = event.Overfill
	}
	return p.publish(ctx, auth.Server, drafts, refuseAll)
}

// Ready returns the error that Relay would now meet with any event of this topic and these queues:
// nobody subscribes, a queue is full, or the store takes no writes.
func (p *Publisher) Ready(ctx context.Context, route client.Event) error {
	_, err := store.Write(ctx, p.store, func(tx *store.Tx) (none struct{}, _ error) {
		err := tx.Run(rehearsal{&accept{who: auth.Server, drafts: []draft{{Event: route, generatedID: true}}, whenFull: refuseAll}})
		if err != nil {
			return none, err
		}
		return none, tx.TryWrite()
	})
	return err
}

// rehearsal is the command that refuses what its accept would, and publishes nothing.
type rehearsal struct{ *accept }

func (r rehearsal) Plan(set *store.WorkingSet) {
	r.set, r.queues, r.planned = set, catalog.Of(set), 1
	queues, _ := r.subscribers(&r.drafts[0]) // Decide meets the same refusal
	r.planBacklogs(queues)
}

func (r rehearsal) Decide(*store.WorkingSet) error {
	_, err := r.subscribers(&r.drafts[0])
	return cmp.Or(err, r.checkWhole())
}

// Stalled reports what SetStalled has last noted of a broker's queue, on any node.
func (p *Publisher) Stalled(ctx context.Context, name string) (bool, error) {
	return store.Read(ctx, p.store, func(v *store.View) (bool, error) { return v.Stalled(name) })
}

// SetStalled notes whether a broker's queue has a message that can be neither stored nor copied.
func (p *Publisher) SetStalled(ctx context.Context, name string, stalled bool) error {
	_, err := store.Write(ctx, p.store, func(tx *store.Tx) (none struct{}, _ error) { return none, tx.SetStalled(name, stalled) })
	return err
}
