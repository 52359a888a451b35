package dispatch

import (
	"context"
	"log/slog"

	"github.com/reknock/reknock/internal/base/logs"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// endedAttempt is what the log says of one. It leaves out the error text: that comes from workers and providers, and may quote a payload.
type endedAttempt struct {
	*store.Delivery // for its names. A later command of the group may have changed the rest
	number          int
	outcome         delivery.Outcome
	class           string
	state           delivery.State
}

func endOf(w *store.Delivery) endedAttempt {
	a := w.LastAttempt()
	return endedAttempt{w, a.Number, a.Outcome, a.Class, w.State}
}

func (d *Dispatcher) logEnd(ctx context.Context, a endedAttempt) {
	level, message := slog.LevelWarn, "attempt failed"
	if a.outcome.Acked() {
		level, message = slog.LevelInfo, "attempt succeeded"
	} else if a.outcome == delivery.OutcomeReleased && a.state != delivery.Dead {
		level, message = slog.LevelDebug, "attempt released"
	}
	logs.Write(ctx, d.log, level, message,
		slog.String("event_id", a.EventID), slog.String("delivery_id", a.ID.String()), slog.String("queue", a.Queue),
		slog.Int("attempt", a.number), slog.String("outcome", string(a.outcome)),
		slog.String("class", a.class), slog.String("state", string(a.state)))
}

// logUnattempted writes the lines for deliveries that have ended while no attempt was running.
func (d *Dispatcher) logUnattempted(ctx context.Context, ended []*store.Delivery) {
	for _, w := range ended {
		level, message := slog.LevelWarn, "delivery expired"
		if w.Reason == delivery.DeadWaitedTooLong {
			message = "delivery is dead, since nobody took it"
		} else if w.State == delivery.Dead {
			level, message = slog.LevelError, "a stored payload is damaged, and its delivery is dead; run 'reknock check'"
		}
		d.log.Log(ctx, level, message, "event_id", w.EventID, "delivery_id", w.ID.String(), "queue", w.Queue, "reason", w.Reason)
	}
}
