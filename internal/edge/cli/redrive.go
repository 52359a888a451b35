package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
)

func redriveCommand() *cobra.Command {
	var request client.RedriveRequest
	var how applying
	cmd := &cobra.Command{
		Use:   "redrive [QUEUE]",
		Short: "Give chosen dead deliveries another round of attempts",
		Long: `Give the dead deliveries that match a fresh attempt budget, longest dead first, in QUEUE or
else in all queues. No other subscriber hears of it. It shows its plan, asks, and then releases
exactly that plan.

The exit code is 4 if nothing matched, and 1 if any was refused, failed again or missed its
deadline, or if the redrive stopped. For a queue named like one of the commands below, end with: -- QUEUE`,
		Example: `  reknock redrive sms --event shipment:42:v3 --reason 'the number is fixed'
  reknock redrive --error-group err_5e1f0c93ab42 --limit 5000 --canary 3 --reason 'the fix is out'
  reknock redrive sms --class http_503 --limit 5000 --canary 5 --rate 50/s \
      --stop-if-failing 0.1 --reason 'the provider is back'`,
		Args: optionalQueue,
	}
	flags := cmd.Flags()
	selectorFlags(flags, &request.Selector)
	reasonFlag(cmd, &request.Reason)
	limitFlag(cmd, &request.Limit, "redrive")
	flags.Var(rateFlag(&request.Rate), "rate", "release no faster than this, such as 50/s or 600/m")
	flags.Var(countFlag(&request.Canary), "canary", "release this many, and one of each queue at least, and the rest only once they are delivered")
	flags.Var(shareFlag(&request.StopIfFailing), "stop-if-failing", "stop once more than this share of at least ten have failed, such as 0.1; use it with --rate")
	flags.StringVar(&request.ID, "id", "", "a name for the redrive; the same command again then releases nothing more")
	dryRun := flags.Bool("dry-run", false, "only show the plan; 'redrive apply' can start it within 24h")
	how.addFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("dry-run", "yes")
	cmd.AddCommand(redriveListCommand(), redriveGetCommand(), redriveApplyCommand(), redriveStopCommand())

	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		request.DryRun = true
		r, err := startRedrive(ctx, s, args, request)
		if err := cmp.Or(err, checkSameRequest(r, request)); err != nil {
			return err
		} else if *dryRun && r.Selected > 0 {
			return s.show(r, func() { tellRedrive(s.output, r) })
		}
		err = how.apply(ctx, s, r, request.Reason)
		return cmp.Or(err, checkAllFound(request.DeliveryIDs, request.Limit, r.Selected))
	})
}

func startRedrive(ctx context.Context, s session, args []string, request client.RedriveRequest) (client.Redrive, error) {
	if len(args) == 0 {
		return s.StartRedriveAcross(ctx, request)
	}
	return s.StartRedrive(ctx, args[0], request)
}

// checkSameRequest keeps an id that is used again from starting an earlier plan in the place of this one.
func checkSameRequest(r client.Redrive, request client.RedriveRequest) error {
	asked, _ := json.Marshal(request.Plan()) // flags hold nothing that cannot be encoded
	recorded, _ := json.Marshal(client.Plan{Controls: r.Controls, Selector: r.Selector, Limit: r.Limit})
	if !bytes.Equal(asked, recorded) {
		return exit(exitUsage, "there is a redrive %s already, with other options; give this one another --id", r.ID)
	}
	return nil
}

// checkAllFound is for a command that was given deliveries by their ids, and acted on so many.
func checkAllFound(ids []string, most, found int) error {
	if named := len(slices.Compact(slices.Sorted(slices.Values(ids)))); found < min(named, cmp.Or(most, named)) {
		return exit(exitFailed, "only %d of the %d named are dead and match; 'reknock delivery get ID' says where one stands", found, named)
	}
	return nil
}

// limitFlag is for a command with selectorFlags, which must be bounded.
func limitFlag(cmd *cobra.Command, most *int, verb string) {
	cmd.Flags().Var(countFlag(most), "limit", "the most to "+verb+"; required unless --event or --delivery is given")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if !slices.ContainsFunc([]string{"limit", "event", "delivery"}, cmd.Flags().Changed) {
			return exit(exitUsage, "add --limit N, to say how many to %s at most", verb)
		}
		return nil
	}
}

func shareFlag(share **float64) parsed {
	return parsed{"share", func(text string) error {
		value, err := strconv.ParseFloat(text, 64)
		if *share = &value; err != nil || !(value >= 0 && value <= 1) {
			return errors.New("must be a share from 0 to 1, such as 0.1 for a tenth")
		}
		return nil
	}}
}

// applying is how a plan is to be started.
type applying struct {
	yes  consent
	wait bool
}

func (a *applying) addFlags(cmd *cobra.Command) {
	a.yes.addFlag(cmd)
	cmd.Flags().BoolVar(&a.wait, "wait", isTerminal(os.Stderr), "show its progress until it ends; on a terminal that is the default, and --wait=false returns at once")
}

// apply starts a redrive if it is still a plan, and reports on it.
func (a *applying) apply(ctx context.Context, s session, r client.Redrive, reason string) (err error) {
	if r.State == client.RedrivePlanned && r.Selected > 0 {
		tellPlan(s.aside(), r)
		tellRemarks(s.aside(), r)
		if err := a.yes.ask(ctx, s, "Redrive %s?", deliveries(r.Selected)); err != nil {
			return err
		}
		if r, err = s.ApplyRedrive(ctx, r.ID, reason); err != nil {
			return err
		}
	} else if r.State != client.RedrivePlanned {
		s.aside().say("Redrive %s dates from %s, and this starts nothing. A new redrive needs a new id.", r.ID, r.StartedAt)
	}
	return report(ctx, s, r, a.wait)
}

func redriveApplyCommand() *cobra.Command {
	var reason string
	var how applying
	cmd := &cobra.Command{
		Use: "apply ID", Short: "Start the plan of a dry run", Args: oneArgument,
		Example: "  reknock redrive apply incident-7 --reason 'the plan is right'",
	}
	reasonFlag(cmd, &reason)
	how.addFlags(cmd)
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		r, err := s.Redrive(ctx, args[0])
		if err != nil {
			return err
		}
		return how.apply(ctx, s, r, reason)
	})
}

func redriveStopCommand() *cobra.Command {
	return actionCommand("stop ID", "Leave dead what a redrive has yet to release", "redrive stop incident-7 --reason 'the fix is not out yet'",
		(*client.Client).StopRedrive, func(s session, r client.Redrive) error {
			return s.show(r, func() { tellProgress(s.output, r) })
		})
}

func redriveGetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "get ID", Short: "Show the plan and the progress of a redrive", Args: oneArgument,
		Example: "  reknock redrive get incident-7 --wait",
	}
	wait := cmd.Flags().Bool("wait", false, "show its progress until it ends, and exit as 'redrive' would")
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		r, err := s.Redrive(ctx, args[0])
		if err != nil {
			return err
		} else if *wait {
			return report(ctx, s, r, true)
		}
		return s.show(r, func() { tellRedrive(s.output, r) })
	})
}

func redriveListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List redrives, newest first", Example: "  reknock redrive list", Args: noArguments}
	return listing[client.Redrive]{
		fetch: func(ctx context.Context, s session, _ []string) iter.Seq2[client.Redrive, error] {
			return s.Redrives(ctx)
		},
		header: "REDRIVE\tQUEUE\tSTATE\tSTARTED\tBY\tSELECTED\tRELEASED\tDELIVERED\tFAILED\tREASON",
		row: func(r client.Redrive) []any {
			return []any{r.ID, brief(strings.Join(slices.Sorted(maps.Keys(r.Queues)), ",")), r.State, when(r.StartedAt), r.Actor, r.Selected, r.Released, r.Delivered, r.Failed, brief(r.Reason)}
		},
		whenEmpty: "There have been no redrives.",
		long:      true,
	}.command(cmd)
}
