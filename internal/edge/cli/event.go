package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/phrase"
)

func eventCommand() *cobra.Command {
	return group("event", "Show, move, cancel or erase an event", eventGetCommand(), rescheduleCommand(), eventCancelCommand(), eraseCommand())
}

func eventGetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "get EVENT_ID", Short: "Show an event and its deliveries, as why does", Example: "  reknock event get shipment:42:v3", Args: oneArgument}
	return remote(cmd, func(ctx context.Context, s session, args []string) error { return explain(ctx, s, args[0]) })
}

func rescheduleCommand() *cobra.Command {
	var request client.RescheduleRequest
	var delay client.Duration
	cmd := &cobra.Command{
		Use: "reschedule EVENT_ID", Short: "Move the waiting and paused deliveries of an event to another time", Args: oneArgument,
		Example: "  reknock event reschedule reminder:7 --run-at 2030-01-04T10:00:00Z\n  reknock event reschedule reminder:7 --delay 0s --deadline 15m",
	}
	flags := cmd.Flags()
	flags.Var(timeFlag(&request.RunAt), "run-at", "when they are due, as an RFC 3339 time")
	flags.Var(durationFlag(&delay), "delay", "how long from now they are due")
	flags.Var(relativeFlag(&request.Deadline, fromNow), "deadline", "a new deadline: an RFC 3339 time, or how long from now")
	flags.StringVar(&request.Reason, "reason", "", "why, for the audit trail")
	cmd.MarkFlagsOneRequired("run-at", "delay")
	cmd.MarkFlagsMutuallyExclusive("run-at", "delay")
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		request.ID = args[0]
		if flags.Changed("delay") {
			request.Delay = &delay
		}
		result, err := s.Reschedule(ctx, request)
		if err != nil {
			return err
		}
		return s.show(result, func() { s.say("Rescheduled %s.", deliveries(result.Rescheduled)) })
	})
}

// idOrEntity checks the arguments of a command that takes an event's id, or else --entity.
func idOrEntity(entity *string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > 1 || (len(args) == 1) == (*entity != "") {
			return errors.New("give either one EVENT_ID or --entity")
		}
		return nil
	}
}

func eventCancelCommand() *cobra.Command {
	var request client.CancelEventRequest
	cmd := &cobra.Command{
		Use: "cancel [EVENT_ID]", Short: "Cancel the live and dead deliveries of an event, or of an entity's events", Args: idOrEntity(&request.Entity),
		Example: "  reknock event cancel shipment:42:v3 --reason 'it was published by mistake'\n  reknock event cancel --entity seat:7 --topic remind --reason paid",
	}
	cmd.Flags().StringVar(&request.Entity, "entity", "", "cancel all events about this entity")
	cmd.Flags().StringVar(&request.Topic, "topic", "", "only those on this topic, which may be a `pattern`")
	reasonFlag(cmd, &request.Reason)
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		if len(args) == 1 {
			request.ID = args[0]
		}
		result, err := s.CancelEvents(ctx, request)
		if err != nil {
			return err
		}
		return s.show(result, func() { s.say("%s", cancellations(result)) })
	})
}

func cancellations(c client.CancelledEvent) string {
	text := fmt.Sprintf("Cancelled %s.", deliveries(c.Cancelled))
	if c.Noted > 0 {
		text += fmt.Sprintf(" %s running, and will be cancelled unless acked.", phrase.Count(c.Noted, "more is", "more are"))
	}
	return text
}

func eraseCommand() *cobra.Command {
	var request client.EraseRequest
	var yes consent
	cmd := &cobra.Command{
		Use:   "erase [EVENT_ID]",
		Short: "Remove the payloads of an event or an entity for good",
		Long: `Remove payloads, corrections, results, reply excerpts and error texts for good, and cancel the live and
dead deliveries. The record stays: ids, entity, topic, states, classes, times and the audit trail.`,
		Example: "  reknock event erase --entity customer:7 --reason 'privacy request 1093'",
		Args:    idOrEntity(&request.Entity),
	}
	cmd.Flags().StringVar(&request.Entity, "entity", "", "erase all events about this entity")
	reasonFlag(cmd, &request.Reason)
	yes.addFlag(cmd)
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		what := "all events about " + request.Entity
		if len(args) == 1 {
			request.ID, what = args[0], "event "+args[0]
		}
		if err := confirmErase(ctx, s, yes, request, what); err != nil {
			return err
		}
		result, err := s.Erase(ctx, request)
		if err != nil {
			return err
		} else if result.Events == 0 {
			return exit(exitNotFound, "no event is about %s", request.Entity)
		}
		return s.show(result, func() {
			s.say("Erased %s; %d had been before. %s", phrase.Count(result.Erased, "event", "events"), result.Events-result.Erased, cancellations(result.CancelledEvent))
		})
	})
}

func confirmErase(ctx context.Context, s session, yes consent, request client.EraseRequest, what string) error {
	if yes {
		return nil
	}
	events, open := map[string]bool{}, 0
	for d, err := range s.Deliveries(ctx, client.DeliveryFilter{EventID: request.ID, Entity: request.Entity}) {
		if err != nil {
			return err
		}
		events[d.EventID] = true
		if d.FinishedAt.IsZero() || d.State == client.StateDead {
			open++
		}
	}
	return yes.ask(ctx, s, "Erase %s for good (%s with deliveries), and cancel %d live or dead?", what, phrase.Count(len(events), "event", "events"), open)
}
