package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
)

const progressInterval = 250 * time.Millisecond

func redriveCommand() *cobra.Command {
	var request client.RedriveRequest
	var wait bool
	cmd := &cobra.Command{
		Use:   "redrive QUEUE",
		Short: "Give chosen dead deliveries another round of attempts",
		Long: `Give the dead deliveries that match a fresh attempt budget, longest dead first.
No other subscriber hears of it. 'reknock dlq list' with the same filters shows them.

The exit code is 4 if nothing matched, and 1 if any was refused or, with --wait, failed again.`,
		Example: `  reknock redrive sms --event shipment:42:v3 --reason 'the number is fixed'
  reknock redrive sms --class http_503 --limit 500 --reason 'the provider is back' --wait`,
		Args: oneArgument,
	}
	flags := cmd.Flags()
	selectorFlags(flags, &request.Selector)
	reasonFlag(cmd, &request.Reason)
	flags.Var(countFlag(&request.Limit), "limit", "the most to redrive; required unless --event or --delivery is given")
	flags.StringVar(&request.ID, "id", "", "a name for the redrive; the same again shows its progress and releases nothing more")
	flags.BoolVar(&wait, "wait", false, "wait until all have finished")
	cmd.MarkFlagsOneRequired("limit", "event", "delivery")

	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		r, err := s.StartRedrive(ctx, args[0], request)
		if err == nil && r.State == client.RedriveRunning {
			s.warnIfPaused(ctx, r.Queue)
		}
		if err == nil && wait {
			r, err = follow(ctx, s, r)
		}
		if err != nil {
			return err
		}
		if err := s.show(r, func() { s.say("Redrive %s is %s: %s.", r.ID, r.State, progressOf(r)) }); err != nil {
			return err
		}
		return verdictOn(r)
	})
}

func follow(ctx context.Context, s session, r client.Redrive) (_ client.Redrive, err error) {
	progress := s.progress()
	defer progress.clear()
	for r.State == client.RedriveRunning && err == nil {
		progress.update(progressOf(r))
		select {
		case <-time.After(progressInterval):
			r, err = s.Redrive(ctx, r.ID)
		case <-ctx.Done():
			return r, exit(exitFailed, "no longer waiting; redrive %s carries on", r.ID)
		}
	}
	return r, err
}

func progressOf(r client.Redrive) string {
	text := fmt.Sprintf("%d selected, %d released, %d delivered, %d failed", r.Selected, r.Released, r.Delivered, r.Failed)
	if r.Obsolete > 0 {
		text += fmt.Sprintf(", %d obsolete", r.Obsolete)
	}
	if r.Skipped > 0 {
		text += fmt.Sprintf(", %d changed by someone else first", r.Skipped)
	}
	return text
}

func verdictOn(r client.Redrive) error {
	switch {
	case r.Refused.RedriveLimit > 0:
		return exit(exitFailed, "%s dead, having used all of the queue's max_redrives; 'reknock queue set %s --max-redrives N' allows more",
			count(r.Refused.RedriveLimit, "delivery stays", "deliveries stay"), r.Queue)
	case r.Failed > 0:
		return exit(exitFailed, "%s again; 'reknock dlq list %s' shows why", count(r.Failed, "delivery failed", "deliveries failed"), r.Queue)
	case r.Selected == 0:
		return exit(exitNotFound, "nothing could be redriven; 'reknock dlq list %s' shows what is dead", r.Queue)
	}
	return nil
}
