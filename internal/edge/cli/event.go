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
	return group("event", "Show, cancel or erase an event", eventGetCommand(), eventCancelCommand(), eraseCommand())
}

func eventGetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "get EVENT_ID", Short: "Show an event and its deliveries, as why does", Example: "  reknock event get shipment:42:v3", Args: oneArgument}
	return remote(cmd, func(ctx context.Context, s session, args []string) error { return explain(ctx, s, args[0]) })
}

func eventCancelCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use: "cancel EVENT_ID", Short: "Cancel the live and dead deliveries of an event", Args: oneArgument,
		Example: "  reknock event cancel shipment:42:v3 --reason 'it was published by mistake'",
	}
	reasonFlag(cmd, &reason)
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		result, err := s.CancelEvent(ctx, args[0], reason)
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
		Long: `Remove payloads, corrections, reply excerpts and error texts for good, and cancel the live and
dead deliveries. The record stays: ids, entity, topic, states, classes, times and the audit trail.`,
		Example: "  reknock event erase --entity customer:7 --reason 'privacy request 1093'",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || (len(args) == 1) == (request.Entity != "") {
				return errors.New("give either one EVENT_ID or --entity")
			}
			return nil
		},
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
