package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
)

const noneDead = "No dead deliveries match."

func errNoneDead(queue string) error {
	return exit(exitNotFound, "no dead deliveries match; 'reknock dlq groups %s' shows what is dead", queue)
}

func dlqCommand() *cobra.Command {
	return group("dlq", "Look at dead deliveries, or give up on them", dlqGroupsCommand(), dlqListCommand(), dlqDismissCommand())
}

func dlqGroupsCommand() *cobra.Command {
	var selector client.Selector
	cmd := &cobra.Command{
		Use:     "groups QUEUE",
		Short:   "Sum up the dead deliveries of a queue by class, with their commonest errors",
		Example: "  reknock dlq groups sms",
		Args:    oneArgument,
	}
	selectorFlags(cmd.Flags(), &selector)
	return listing[client.Group]{
		fetch: func(ctx context.Context, s session, args []string) iter.Seq2[client.Group, error] {
			return s.Groups(ctx, args[0], selector)
		},
		order:  func(a, b client.Group) int { return b.Count - a.Count },
		header: "CLASS\tDEAD\tMAYBE SENT\tOLDEST\tNEWEST\tEXAMPLE\tCOMMONEST ERRORS",
		row: func(g client.Group) []any {
			return append([]any{g.Class, g.Count, g.MaybeSent, when(g.OldestAt), when(g.NewestAt)}, errorCells(g.Errors[0])...)
		},
		below: func(g client.Group) (rows [][]any) {
			for _, e := range g.Errors[1:] {
				rows = append(rows, append([]any{nil, nil, nil, nil, nil}, errorCells(e)...))
			}
			return rows
		},
		whenEmpty: noneDead,
	}.command(cmd)
}

func errorCells(e client.ErrorCount) []any {
	return []any{e.DeliveryID, fmt.Sprintf("%d× %s", e.Count, cmp.Or(brief(e.Text), "(no text)"))}
}

func dlqDismissCommand() *cobra.Command {
	var request client.DismissRequest
	var yes consent
	cmd := &cobra.Command{
		Use:     "dismiss QUEUE",
		Short:   "Give up on chosen dead deliveries, longest dead first",
		Example: "  reknock dlq dismiss sms --class invalid_phone --limit 500 --reason 'these numbers no longer exist'",
		Args:    oneArgument,
	}
	selectorFlags(cmd.Flags(), &request.Selector)
	reasonFlag(cmd, &request.Reason)
	limitFlag(cmd, &request.Limit, "dismiss")
	yes.addFlag(cmd)
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		groups, err := collect(s.Groups(ctx, args[0], request.Selector))
		matching, newest := 0, time.Time{}
		for _, g := range groups {
			s.aside().say("%8d  %s", g.Count, g.Class)
			matching += g.Count
			if g.NewestAt.Std().After(newest) {
				newest = g.NewestAt.Std()
			}
		}
		if err != nil || matching == 0 {
			return cmp.Or(err, errNoneDead(args[0]))
		}
		request.DeadBefore = client.Time(newest.Add(time.Millisecond)) // which spares what dies while the question is open
		if err := yes.ask(ctx, s, "Dismiss %d of these %d?", min(cmp.Or(request.Limit, matching), matching), matching); err != nil {
			return err
		}
		result, err := s.Dismiss(ctx, args[0], request)
		if err != nil {
			return err
		}
		err = s.show(result, func() { s.say("Dismissed %s.", deliveries(result.Dismissed)) })
		return cmp.Or(err, checkAllFound(request.DeliveryIDs, request.Limit, result.Dismissed))
	})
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
		whenEmpty: noneDead,
		long:      true,
	}.command(cmd)
}

func selectorFlags(flags *pflag.FlagSet, s *client.Selector) {
	flags.StringSliceVar(&s.DeliveryIDs, "delivery", nil, "only the delivery with this `id`; repeatable")
	aboutFlags(flags, &s.EventID, &s.Entity, &s.Class)
	flags.Var(relativeFlag(&s.DeadAfter, ago), "dead-after", "only those that died after this RFC 3339 time, or this long ago")
	flags.Var(relativeFlag(&s.DeadBefore, ago), "dead-before", "only those that died before this RFC 3339 time, or this long ago")
	flags.BoolFunc("maybe-sent", "only those that may have been sent; with =false, only the others", func(text string) error {
		value, err := strconv.ParseBool(text)
		s.MaybeSent = &value
		return err
	})
}

func aboutFlags(flags *pflag.FlagSet, event, entity, class *string) {
	flags.StringVar(event, "event", "", "only the event with this `id`")
	flags.StringVar(entity, "entity", "", "only events about this entity")
	flags.StringVar(class, "class", "", "only those whose last failure had this class")
}
