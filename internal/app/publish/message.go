package publish

import (
	"context"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store"
)

// DeduplicationWindow is for how long a message holds its key.
const DeduplicationWindow = 5 * time.Minute

// Message is an event for one queue, from a client that takes Reknock for a broker.
type Message struct {
	client.Event
	Attributes string // see store.Metadata
	// Key, if any, makes later messages with it duplicates of this one for the DeduplicationWindow, whatever they carry.
	Key string
}

// Send is PublishBatch for messages. Their payloads may be wrapped, and so larger.
func (p *Publisher) Send(ctx context.Context, who auth.Caller, queue string, messages []Message) ([]client.PublishResult, error) {
	drafts := make([]draft, len(messages))
	for i, m := range messages {
		m.Queues = []string{queue}
		drafts[i] = newDraft(who, m.Event, m.Attributes, limit.Wrapped)
		drafts[i].repeatKey = m.Key
	}
	return p.publish(ctx, who, drafts, refuseIt)
}

func (a *accept) planKey(d *draft) {
	if d.repeatKey != "" {
		a.set.PlanFirst(d.Queues[0], d.repeatKey)
	}
}

// firstWithKey returns what the message that holds the draft's key was published as, or nil.
func (a *accept) firstWithKey(d *draft) *client.Published {
	if d.repeatKey == "" {
		return nil
	}
	first, held := a.set.First(d.Queues[0], d.repeatKey)
	if !held {
		return nil
	}
	return &client.Published{ID: first.EventID, Duplicate: true, Deliveries: []client.DeliveryRef{{ID: first.DeliveryID.String(), Queue: d.Queues[0]}}}
}

func (a *accept) holdKey(d *draft, e *store.Event) {
	if d.repeatKey != "" {
		a.set.SaveFirst(d.Queues[0], d.repeatKey, store.First{EventID: e.ID, DeliveryID: e.FanOut[0].ID, EndsAt: a.set.Now.Add(DeduplicationWindow)})
	}
}
