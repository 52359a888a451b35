package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
)

// explained is an event in which each delivery comes with its history.
type explained struct {
	client.EventRecord
	Deliveries []client.DeliveryRecord `json:"deliveries"`
}

func whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "why EVENT_ID",
		Short:   "Show what became of an event, for each subscriber",
		Example: "  reknock why shipment:42:v3",
		Args:    oneArgument,
	}
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		event, err := s.Event(ctx, args[0])
		if err != nil {
			return err
		}
		e := explained{event, make([]client.DeliveryRecord, len(event.Deliveries))}
		for i, d := range event.Deliveries {
			if e.Deliveries[i], err = s.Delivery(ctx, d.ID); err != nil {
				return err
			}
		}
		err = s.show(e, func() { e.tell(s.output) })
		for _, d := range e.Deliveries {
			if d.State == client.StateDead || !d.NextAttemptAt.IsZero() {
				s.warnIfPaused(ctx, d.Queue)
			}
		}
		return err
	})
}

func (e explained) tell(o output) {
	o.say("Event %s, topic %s, published %s.\n", e.ID, cmp.Or(e.Topic, "none"), e.PublishedAt)
	if len(e.Deliveries) == 0 {
		o.say("No queue subscribed to it.")
		return
	}
	var rows [][]any
	for _, d := range e.Deliveries {
		rows = append(rows, []any{d.Queue, d.ID, stateOf(d.Delivery), d.Attempts, when(d.NextAttemptAt), d.Class, brief(lastError(d))})
	}
	o.table("QUEUE\tDELIVERY\tSTATE\tATTEMPTS\tNEXT ATTEMPT\tCLASS\tLAST ERROR", rows)
	for _, d := range e.Deliveries {
		if d.State == client.StateDead {
			o.say("\nOnce the cause is fixed: reknock redrive %s --event %s --reason '...'", d.Queue, shellWord(e.ID))
		}
	}
}

func stateOf(d client.Delivery) string {
	state := string(d.State)
	if d.DeadReason != "" {
		state += " (" + d.DeadReason + ")"
	}
	if d.MaybeSent && d.State != client.StateDelivered {
		state += ", maybe sent"
	}
	return state
}

// lastError prefers the history's text, which for a push says what the endpoint replied.
func lastError(d client.DeliveryRecord) string {
	for _, attempt := range slices.Backward(d.History) {
		if attempt.Class != "" {
			return attempt.Error
		}
	}
	return d.Error
}
