package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/phrase"
)

const noneDead = "No dead deliveries match."

var errNoneDead = exit(exitNotFound, "no dead deliveries match; 'reknock dlq groups' shows what is dead")

func dlqCommand() *cobra.Command {
	return group("dlq", "Look at dead deliveries, correct them, or give up on them", dlqGroupsCommand(), dlqListCommand(), dlqCorrectCommand(), dlqDismissCommand())
}

// inQueues narrows a selector to the QUEUE of a command, if it has one.
func inQueues(s client.Selector, args []string) client.Selector {
	if len(args) > 0 {
		s.Queues = args
	}
	return s
}

func dlqGroupsCommand() *cobra.Command {
	var selector client.Selector
	cmd := &cobra.Command{
		Use:   "groups [QUEUE]",
		Short: "Sum up the dead deliveries by cause",
		Long: `Sum up the dead deliveries of all queues by class and error, the largest group first. GROWING says how many
died lately. --error-group selects a group in other commands. With QUEUE, it sums up that queue by class.`,
		Example: "  reknock dlq groups\n  reknock dlq groups sms",
		Args:    optionalQueue,
	}
	selectorFlags(cmd.Flags(), &selector)
	return listCommand(cmd, true, func(args []string) printer {
		if len(args) > 0 {
			return byClass(selector)
		}
		return byError(selector)
	})
}

func byError(selector client.Selector) listing[client.ErrorGroup] {
	return listing[client.ErrorGroup]{
		fetch: func(ctx context.Context, s session, _ []string) iter.Seq2[client.ErrorGroup, error] {
			return s.ErrorGroups(ctx, selector)
		},
		header: "GROUP\tDEAD\tMAYBE SENT\tBEGAN\tGROWING\tQUEUES\tCLASS\tERROR",
		row: func(g client.ErrorGroup) []any {
			return []any{g.ErrorGroup, g.Count, g.MaybeSent, when(g.OldestAt), phrase.Growth(g), brief(strings.Join(g.Queues, ",")), g.Class, brief(g.Error)}
		},
		below: func(g client.ErrorGroup) [][]any {
			if g.Stack == "" {
				return nil
			}
			return [][]any{{nil, nil, nil, nil, nil, nil, nil, phrase.ThrownAt(g.Stack)}}
		},
		whenEmpty: noneDead,
		long:      true,
	}
}

func byClass(selector client.Selector) listing[client.Group] {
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
	}
}

func errorCells(e client.ErrorCount) []any {
	return []any{e.DeliveryID, fmt.Sprintf("%d× %s", e.Count, cmp.Or(brief(e.Text), "(no text)"))}
}

func dlqDismissCommand() *cobra.Command {
	var request client.DismissRequest
	var yes consent
	cmd := &cobra.Command{
		Use:     "dismiss [QUEUE]",
		Short:   "Give up on chosen dead deliveries, longest dead first",
		Example: "  reknock dlq dismiss sms --class invalid_phone --limit 500 --reason 'these numbers no longer exist'",
		Args:    optionalQueue,
	}
	selectorFlags(cmd.Flags(), &request.Selector)
	reasonFlag(cmd, &request.Reason)
	limitFlag(cmd, &request.Limit, "dismiss")
	yes.addFlag(cmd)
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		request.Selector = inQueues(request.Selector, args)
		matching, newest, err := tellMatching(ctx, s, request.Selector)
		if err != nil || matching == 0 {
			return cmp.Or(err, errNoneDead)
		}
		request.DeadBefore = client.Time(newest.Add(time.Millisecond)) // which spares what dies while the question is open
		if err := yes.ask(ctx, s, "Dismiss %d of these %d?", min(cmp.Or(request.Limit, matching), matching), matching); err != nil {
			return err
		}
		result, err := s.DismissAcross(ctx, request)
		if err != nil {
			return err
		}
		err = s.show(result, func() { s.say("Dismissed %s.", deliveries(result.Dismissed)) })
		return cmp.Or(err, checkAllFound(request.DeliveryIDs, request.Limit, result.Dismissed))
	})
}

// tellMatching shows the dead that a selector matches by class, and their queues unless it names one. It returns the time of the last death.
func tellMatching(ctx context.Context, s session, selector client.Selector) (matching int, newest time.Time, _ error) {
	classes, queues := map[string]int{}, map[string]bool{}
	for g, err := range s.ErrorGroups(ctx, selector) {
		if err != nil {
			return 0, newest, err
		}
		matching += g.Count
		classes[g.Class] += g.Count
		for _, queue := range g.Queues {
			queues[queue] = true
		}
		if g.NewestAt.Std().After(newest) {
			newest = g.NewestAt.Std()
		}
	}
	for _, c := range phrase.Commonest(classes) {
		s.aside().say("%8d  %s", c.Count, c.Name)
	}
	if len(selector.Queues) != 1 && matching > 0 {
		s.aside().say("They are in %s.", phrase.Queues(slices.Sorted(maps.Keys(queues))))
	}
	return matching, newest, nil
}

func dlqListCommand() *cobra.Command {
	var selector client.Selector
	cmd := &cobra.Command{
		Use:     "list [QUEUE]",
		Short:   "List dead deliveries, the latest to die first",
		Example: "  reknock dlq list sms --class invalid_phone\n  reknock dlq list --topic 'shipment.*' --format csv > dead.csv",
		Args:    optionalQueue,
	}
	selectorFlags(cmd.Flags(), &selector)
	return listing[client.Delivery]{
		fetch: func(ctx context.Context, s session, args []string) iter.Seq2[client.Delivery, error] {
			return s.DLQAcross(ctx, inQueues(selector, args))
		},
		header: "DELIVERY\tEVENT\tQUEUE\tSTATE\tSINCE\tATTEMPTS\tREDRIVES\tCLASS\tERROR",
		row: func(d client.Delivery) []any {
			return []any{d.ID, d.EventID, d.Queue, phrase.State(d), when(d.FinishedAt), d.Attempts, d.Redrives, d.Class, brief(d.Error)}
		},
		whenEmpty: noneDead,
		long:      true,
	}.command(cmd)
}

func selectorFlags(flags *pflag.FlagSet, s *client.Selector) {
	flags.StringSliceVar(&s.DeliveryIDs, "delivery", nil, "only the delivery with this `id`; repeatable")
	flags.StringSliceVar(&s.Queues, "queue", nil, "only those of the queue of this `name`; repeatable")
	flags.StringVar(&s.ErrorGroup, "error-group", "", "only those of the group with this `id`, from 'dlq groups'")
	flags.StringVar(&s.Topic, "topic", "", "only events on this topic, which may be a `pattern`")
	aboutFlags(flags, &s.EventID, &s.Entity, &s.Tenant, &s.Class)
	flags.Var(relativeFlag(&s.DeadAfter, ago), "dead-after", "only those that died after this RFC 3339 time, or this long ago")
	flags.Var(relativeFlag(&s.DeadBefore, ago), "dead-before", "only those that died before this RFC 3339 time, or this long ago")
	flags.BoolFunc("maybe-sent", "only those that may have been sent; with =false, only the others", func(text string) error {
		value, err := strconv.ParseBool(text)
		s.MaybeSent = &value
		return err
	})
}

func aboutFlags(flags *pflag.FlagSet, event, entity, tenant, class *string) {
	flags.StringVar(event, "event", "", "only the event with this `id`")
	flags.StringVar(entity, "entity", "", "only events about this entity")
	flags.StringVar(tenant, "tenant", "", "only those of the tenant of this `name`")
	flags.StringVar(class, "class", "", "only those whose last failure had this class")
}
