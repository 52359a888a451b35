package cli

import (
	"cmp"
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/phrase"
)

func deliveryCommand() *cobra.Command {
	return group("delivery", "Find deliveries, and act on one",
		deliveryListCommand(),
		getCommand("ID", "Show a delivery and each of its attempts", "delivery get dlv_42", (*client.Client).Delivery, showDelivery),
		payloadCommand(), headersCommand(), resultCommand(), correctCommand(), replayCommand(),
		deliveryActionCommand("pause", "Hold a delivery back", "the customer is checking the address", (*client.Client).PauseDelivery),
		deliveryActionCommand("resume", "Let a paused delivery wait again", "the address is right", (*client.Client).ResumeDelivery),
		deliveryActionCommand("cancel", "End a delivery that is no longer wanted", "the order was withdrawn", (*client.Client).CancelDelivery),
		deliveryActionCommand("resolve", "Record that a dead delivery did arrive", "the provider confirms it", (*client.Client).ResolveDelivery),
	)
}

func deliveryListCommand() *cobra.Command {
	var filter client.DeliveryFilter
	cmd := &cobra.Command{
		Use: "list", Short: "List deliveries, newest first", Args: noArguments,
		Example: "  reknock delivery list --queue sms --state retrying\n  reknock delivery list --entity shipment:42 --format csv",
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Queue, "queue", "", "only those of this queue")
	flags.StringVar((*string)(&filter.State), "state", "", "only those in this state, such as retrying")
	flags.StringVar(&filter.Key, "key", "", "only the one with this idempotency key")
	aboutFlags(flags, &filter.EventID, &filter.Entity, &filter.Tenant, &filter.Class)
	return listing[client.Delivery]{
		fetch: func(ctx context.Context, s session, _ []string) iter.Seq2[client.Delivery, error] {
			return s.Deliveries(ctx, filter)
		},
		header: "DELIVERY\tEVENT\tQUEUE\tSTATE\tATTEMPTS\tNEXT ATTEMPT\tCLASS\tERROR",
		row: func(d client.Delivery) []any {
			return []any{d.ID, d.EventID, d.Queue, phrase.State(d), d.Attempts, when(d.NextAttemptAt), d.Class, brief(d.Error)}
		},
		whenEmpty: "No deliveries match.",
		long:      true,
	}.command(cmd)
}

func showDelivery(s session, d client.DeliveryRecord) error {
	return s.show(d, func() { tellHistory(s.output, d) })
}

func tellHistory(o output, d client.DeliveryRecord) {
	o.say("Delivery %s of event %s to queue %s is %s.", d.ID, d.EventID, d.Queue, phrase.State(d.Delivery))
	o.say("Its key is %s. It has had %s, and %d by the server.", d.Key, phrase.Count(d.Redrives, "redrive by a person", "redrives by people"), d.AutoRedrives)
	if d.Tenant != "" {
		o.say("It is work of tenant %s, at priority %d.", d.Tenant, d.Priority)
	}
	for _, line := range explanation(d) {
		o.say("%s", line)
	}
	var rows [][]any
	for _, a := range d.History {
		outcome := string(cmp.Or(a.Outcome, "running"))
		if a.LateAck {
			outcome += ", late ack"
		}
		rows = append(rows, []any{a.Attempt, a.StartedAt, outcome, a.Class, cmp.Or(a.Reason, a.Error)})
	}
	if len(rows) > 0 {
		o.say("")
		o.table("ATTEMPT\tSTARTED\tOUTCOME\tCLASS\tTEXT", rows)
	}
	if d.Stack != "" {
		o.say("\nThe stack of its last failure:\n%s", d.Stack)
	}
}

func deliveryActionCommand(verb, short, why string, act func(*client.Client, context.Context, string, string) (client.Delivery, error)) (cmd *cobra.Command) {
	return actionCommand(verb+" ID", short, "delivery "+verb+" dlv_42 --reason '"+why+"'", act, func(s session, d client.Delivery) error {
		return s.show(d, func() { tellOutcome(cmd.Context(), s, d) })
	})
}

func tellOutcome(ctx context.Context, s session, d client.Delivery) {
	switch {
	case d.Noted != "":
		s.say("Attempt %d of delivery %s is running. Unless that is acked, it will be %s.", d.Attempts, d.ID, d.Noted)
	case d.State == client.StateDead:
		s.say("Delivery %s is still dead, with key %s. To send it: reknock delivery replay %[1]s --reason '...'", d.ID, d.Key)
	case !d.NextAttemptAt.IsZero():
		s.say("Delivery %s is %s, and due %s.", d.ID, phrase.State(d), when(d.NextAttemptAt))
		s.warnIfPaused(ctx, d.Queue)
	default:
		s.say("Delivery %s is %s.", d.ID, phrase.State(d))
	}
}

func replayCommand() *cobra.Command {
	var force bool
	cmd := deliveryActionCommand("replay", "Attempt a waiting or dead delivery now", "the customer is on the phone",
		func(c *client.Client, ctx context.Context, id, reason string) (client.Delivery, error) {
			return c.ReplayDelivery(ctx, id, client.ReplayRequest{Action: client.Action{Reason: reason}, Force: force})
		})
	cmd.Flags().BoolVar(&force, "force", false, "also if it has used its max_redrives or has ended, even as delivered")
	return cmd
}
