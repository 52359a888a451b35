package recovery

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Reschedule moves the waiting and paused deliveries of an event that the caller has a say in, all or none.
func (r *Recovery) Reschedule(ctx context.Context, who auth.Caller, request client.RescheduleRequest) (none client.Rescheduled, _ error) {
	if (request.Delay == nil) == request.RunAt.IsZero() {
		return none, refuse.Invalid("run_at", "or delay is required, and not both")
	}
	timing := publish.Timing{RunAt: request.RunAt, Delay: *cmp.Or(request.Delay, new(client.Duration))}
	if err := timing.Check(); err != nil {
		return none, err
	}
	entry := store.AuditEntry{Actor: who.Name, Action: "reschedule", Reason: optionalReason(request.Reason)}
	return store.Write(ctx, r.store, func(tx *store.Tx) (client.Rescheduled, error) {
		_, deliveries, err := loadToChange(&tx.View, who, request.ID)
		if err := cmp.Or(timing.CheckAt(tx.Now), err); err != nil {
			return none, err
		}
		due, deadline := timing.Due(tx.Now), request.Deadline.Std().Truncate(time.Millisecond)
		moved, err := move(deliveries, due, deadline, tx.Now)
		if err != nil {
			return none, err
		}
		entry.Detail = "to " + client.Time(due).String()
		if !deadline.IsZero() {
			entry.Detail += ", with the deadline " + client.Time(deadline).String()
		}
		return client.Rescheduled{Rescheduled: len(moved)}, tx.SaveAudited(entry, moved...)
	})
}

func move(deliveries []*store.Delivery, due, deadline, now time.Time) (moved []*store.Delivery, _ error) {
	var others []delivery.State
	for _, d := range deliveries {
		switch err := d.Reschedule(due, deadline, now); {
		case errors.Is(err, delivery.ErrDueTooLate):
			return nil, refuse.Invalid("deadline", "is %s, so the event would expire unsent; give a later one along with the new time", client.Time(cmp.Or(deadline, d.Deadline)))
		case err != nil:
			others = append(others, d.State)
		default:
			moved = append(moved, d)
		}
	}
	if len(moved) > 0 {
		return moved, nil
	}
	slices.Sort(others)
	return nil, refuse.With(client.CodeWrongState, "only what is waiting or paused can be moved, and this event is %s; publish a new one instead",
		cmp.Or(phrase.Either(slices.Compact(others)), "in no queue"))
}
