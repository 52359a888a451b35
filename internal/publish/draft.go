package publish

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/refuse"
	"github.com/reknock/reknock/internal/topic"
)

// draft is an event that has been checked as far as it can be without the store.
type draft struct {
	client.Event
	generatedID bool
	refusal     error
}

func newDraft(who auth.Caller, e client.Event) draft {
	d := draft{Event: e, refusal: cmp.Or(
		refuse.UnlessID("id", e.ID),
		refuse.UnlessID("entity", e.Entity),
		checkRoute(e),
		who.NeedsRoute(&e, e.Queues),
		refuse.UnlessPayload(e.Payload),
		checkTiming(e),
	)}
	if d.ID == "" {
		d.ID, d.generatedID = uuid.Must(uuid.NewV7()).String(), true
	}
	d.Queues = slices.Compact(slices.Sorted(slices.Values(e.Queues)))
	return d
}

func checkRoute(e client.Event) error {
	if e.Topic == "" && len(e.Queues) == 0 {
		return refuse.Invalid("topic", "or queues is required, to say who gets the event")
	}
	if e.Topic != "" {
		if err := topic.Check(e.Topic); err != nil {
			return err
		}
	}
	return refuse.UnlessFew("queues", len(e.Queues), limit.Batch)
}

func checkTiming(e client.Event) error {
	if e.Delay != 0 && !e.RunAt.IsZero() {
		return refuse.Invalid("delay", "and run_at cannot both be given")
	}
	return refuse.UnlessWithin("delay", e.Delay, 0, limit.Delay)
}

// due returns when the deliveries are first due. It is never earlier than asked.
func (d *draft) due(now time.Time) (time.Time, error) {
	if d.RunAt.IsZero() {
		return now.Add(d.Delay.Std()), nil
	}
	if d.RunAt.Std().Sub(now) > limit.Delay {
		return now, refuse.Invalid("run_at", "is more than %s away", client.Duration(limit.Delay))
	}
	return d.RunAt.Std().Add(time.Millisecond - 1).Truncate(time.Millisecond), nil
}
