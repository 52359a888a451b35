package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
)

func dlqCommand() *cobra.Command {
	var selector client.Selector
	most := 100
	list := &cobra.Command{
		Use:     "list QUEUE",
		Short:   "List the dead deliveries of a queue, the latest to die first",
		Example: "  reknock dlq list sms --class invalid_phone",
		Args:    oneArgument,
	}
	selectorFlags(list.Flags(), &selector)
	list.Flags().Var(countFlag(&most), "limit", "the most to show (default 100)")
	return group("dlq", "Look at dead deliveries", remote(list, func(ctx context.Context, s session, args []string) error {
		dead, more, err := take(s.DLQ(ctx, args[0], selector), most)
		if err != nil {
			return err
		}
		const header = "DELIVERY\tEVENT\tSTATE\tSINCE\tATTEMPTS\tREDRIVES\tCLASS\tERROR"
		err = showAll(s.output, dead, header, func(d client.Delivery) []any {
			return []any{d.ID, d.EventID, stateOf(d), when(d.FinishedAt), d.Attempts, d.Redrives, d.Class, brief(d.Error)}
		}, "No dead deliveries match.")
		if more {
			fmt.Fprintf(s.stderr, "There are more than these %d; raise --limit, or narrow the search.\n", most)
		}
		return err
	}))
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
