package cli

import (
	"context"
	"iter"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
)

func dlqCommand() *cobra.Command {
	return group("dlq", "Look at dead deliveries", dlqListCommand())
}

func dlqListCommand() *cobra.Command {
	var selector client.Selector
	cmd := &cobra.Command{
		Use:     "list QUEUE",
		Short:   "List the dead deliveries of a queue, the latest to die first",
		Example: "  reknock dlq list sms --class invalid_phone\n  reknock dlq list sms --format csv > dead.csv",
		Args:    oneArgument,
	}
	selectorFlags(cmd.Flags(), &selector)
	return listing[client.Delivery]{
		fetch: func(ctx context.Context, s session, args []string) iter.Seq2[client.Delivery, error] {
			return s.DLQ(ctx, args[0], selector)
		},
		header: "DELIVERY\tEVENT\tSTATE\tSINCE\tATTEMPTS\tREDRIVES\tCLASS\tERROR",
		row: func(d client.Delivery) []any {
			return []any{d.ID, d.EventID, stateOf(d), when(d.FinishedAt), d.Attempts, d.Redrives, d.Class, brief(d.Error)}
		},
		whenEmpty: "No dead deliveries match.",
		long:      true,
	}.command(cmd)
}

func selectorFlags(flags *pflag.FlagSet, s *client.Selector) {
	flags.StringSliceVar(&s.DeliveryIDs, "delivery", nil, "only the delivery with this `id`; repeatable")
	flags.StringVar(&s.EventID, "event", "", "only the event with this `id`")
	flags.StringVar(&s.Entity, "entity", "", "only events about this entity")
	flags.StringVar(&s.Class, "class", "", "only those whose last failure had this class")
	flags.Var(timeFlag(&s.DeadAfter), "dead-after", "only those that died after this RFC 3339 time")
	flags.Var(timeFlag(&s.DeadBefore), "dead-before", "only those that died before this RFC 3339 time")
	flags.BoolFunc("maybe-sent", "only those that may have been sent; with =false, only the others", func(text string) error {
		value, err := strconv.ParseBool(text)
		s.MaybeSent = &value
		return err
	})
}
