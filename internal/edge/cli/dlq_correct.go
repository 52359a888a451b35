package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/edge/cli/jq"
)

// previewed is how many payloads are shown before the question.
const previewed = 3

func dlqCorrectCommand() *cobra.Command {
	var request client.BulkCorrection
	var expression string
	var yes consent
	cmd := &cobra.Command{
		Use:   "correct [QUEUE]",
		Short: "Rewrite the payloads of chosen dead deliveries with a jq expression",
		Long: `Rewrite the payloads of the dead deliveries that match, longest dead first. The expression runs here, and not
in the server. It shows a few payloads before and after, and asks. The deliveries stay dead until they are redriven.

One that the expression fails on is left alone, and so is one that someone has changed meanwhile. A delivery never
gets the same correction twice, so after an interruption, run the command again. It needs the scopes operate and reveal.

The exit code is 4 if nothing matched, and 1 if any was left alone for one of those two causes.`,
		Example: `  reknock dlq correct sms --class invalid_phone --jq 'select(.phone) | .phone |= "+1" + .' --limit 5000 --reason 'the country code was missing'`,
		Args:    optionalQueue,
	}
	selectorFlags(cmd.Flags(), &request.Selector)
	reasonFlag(cmd, &request.Reason)
	limitFlag(cmd, &request.Limit, "correct")
	cmd.Flags().StringVar(&expression, "jq", "", "the `expression` that makes the new payload of the old one (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("jq"))
	cmd.Flags().StringVar(&request.ID, "id", "", "a name for the correction, by which it is known not to be made twice (default: a digest of the expression)")
	cmd.Flags().BoolVar(&request.IncludeCorrected, "include-corrected", false, "also take those that someone has corrected by hand since they last failed")
	yes.addFlag(cmd)
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		program, err := jq.Compile(expression)
		if err != nil {
			return exit(exitUsage, "--jq: %w", err)
		}
		request.Selector, request.Limit, request.ID = inQueues(request.Selector, args), cmp.Or(request.Limit, limit.Selection), cmp.Or(request.ID, program.ID)
		request.Rewrite = func(payload json.RawMessage) (json.RawMessage, error) { return program.Rewrite(ctx, payload) }
		plan, err := s.PlanCorrection(ctx, request)
		if err != nil {
			return err
		} else if len(plan.Selected)+plan.Done+plan.ByHand == 0 {
			return errNoneDead
		}
		if err := askAboutCorrection(ctx, s, plan, yes); err != nil {
			return err
		}
		return correct(ctx, s, plan)
	})
}

func askAboutCorrection(ctx context.Context, s session, plan *client.CorrectionPlan, yes consent) error {
	o := s.aside()
	if plan.Done > 0 {
		o.say("%s had this correction already.", phrase.Count(plan.Done, "delivery has", "deliveries have"))
	}
	if plan.ByHand > 0 {
		o.say("%s left alone, having been corrected by hand; --include-corrected takes those too.", phrase.Count(plan.ByHand, "delivery is", "deliveries are"))
	}
	if len(plan.Selected) == 0 {
		return nil
	}
	samples, err := plan.Preview(ctx, previewed)
	if err != nil {
		return err
	}
	o.say("It selects %s of %s. The first:", deliveries(len(plan.Selected)), phrase.Queues(slices.Sorted(maps.Keys(plan.Queues))))
	for _, r := range samples {
		tellRewritten(o, r)
	}
	if plan.More {
		o.say("More match than the limit, and they stay as they are.")
	}
	return yes.ask(ctx, s, "Correct %s?", deliveries(len(plan.Selected)))
}

func tellRewritten(o output, r client.Rewritten) {
	before, after := jq.Excerpts(r.Before, r.After)
	switch {
	case r.Err != nil:
		after = "left alone: " + brief(r.Err.Error())
	case r.After == nil:
		after = "the same"
	}
	o.say("%s\n  before  %s\n  after   %s", r.DeliveryID, clean.JSON(before), clean.JSON(after))
}

func correct(ctx context.Context, s session, plan *client.CorrectionPlan) error {
	progress := s.progress()
	done, err := plan.Apply(ctx, func(done client.Corrected) {
		progress.update(fmt.Sprintf("%d/%d  %s", done.Corrected+done.Unchanged+done.Skipped+done.Failed, len(plan.Selected), tally(done)))
	})
	progress.clear()
	for _, r := range done.Failures {
		s.aside().say("%s is left alone: %s", r.DeliveryID, brief(r.Err.Error()))
	}
	if err != nil {
		s.aside().say("So far: %s. The same command again does the rest.", tally(done))
		return err
	}
	err = s.show(done, func() { s.say("Done: %s. They stay dead until they are redriven.", tally(done)) })
	if left := done.Skipped + done.Failed; left > 0 {
		return cmp.Or(err, exit(exitFailed, "%s left alone", phrase.Count(left, "delivery was", "deliveries were")))
	}
	return err
}

func tally(done client.Corrected) string {
	return fmt.Sprint(done.Corrected, " corrected") + phrase.UnlessNone(
		phrase.NameCount{Name: "with nothing to change", Count: done.Unchanged},
		phrase.NameCount{Name: "changed by someone else first", Count: done.Skipped},
		phrase.NameCount{Name: "failed", Count: done.Failed},
	)
}
