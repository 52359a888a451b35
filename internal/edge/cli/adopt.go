package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
)

// perAdoption is few enough for progress to show.
const perAdoption = limit.Batch / 4

func adoptCommand() *cobra.Command {
	var request client.AdoptRequest
	cmd := &cobra.Command{
		Use:   "adopt QUEUE --from DLQ --limit N --reason TEXT",
		Short: "Take the dead letters of RabbitMQ or SQS in as dead deliveries",
		Long: `Move messages from a broker's dead-letter queue into the DLQ of a queue that pushes to
that broker. Each is removed from the broker once it is on disk here. A redrive sends it
back to the queue that it died in, and if it dies again, it is the same delivery.

It is safe to interrupt, and to run again.`,
		Example: `  reknock queue set orders --connector rabbit --to orders
  reknock adopt orders --from orders-dlq --limit 5000 --reason 'to sort the incident'`,
		Args: oneArgument,
	}
	cmd.Flags().StringVar(&request.From, "from", "", "the broker's dead-letter `queue`")
	cmd.Flags().Var(countFlag(&request.Limit), "limit", "the most messages to take")
	reasonFlag(cmd, &request.Reason)
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		if request.From == "" || request.Limit == 0 {
			return exit(exitUsage, "--from and --limit are required: name the dead-letter queue, and the most to take from it")
		}
		total, err := adopt(ctx, s, args[0], request)
		if err != nil && taken(total) == 0 {
			return err
		}
		return cmp.Or(s.show(total, func() { reportAdoption(s, args[0], total) }), err)
	})
}

func taken(a client.Adopted) int { return a.New + a.Again + a.Known + a.SetAside }

func adopt(ctx context.Context, s session, queue string, request client.AdoptRequest) (total client.Adopted, _ error) {
	progress, most := s.progress(), request.Limit
	defer progress.clear()
	for {
		request.Limit = min(most-taken(total), perAdoption)
		step, err := s.Adopt(ctx, queue, request)
		if err != nil {
			return total, err
		}
		total = client.Adopted{
			New: total.New + step.New, Again: total.Again + step.Again, Known: total.Known + step.Known, SetAside: total.SetAside + step.SetAside,
			Live: step.Live, More: step.More, SetAsideIn: cmp.Or(step.SetAsideIn, total.SetAsideIn), Problem: cmp.Or(step.Problem, total.Problem),
		}
		progress.update(fmt.Sprintf("%d taken, of %d at most", taken(total), most))
		if !step.More || taken(step) == 0 || taken(total) >= most {
			return total, nil
		}
	}
}

func reportAdoption(s session, queue string, a client.Adopted) {
	s.say("Adopted %s: %d new, %d dead again, %d known already.", phrase.Count(a.New+a.Again+a.Known, "message", "messages"), a.New, a.Again, a.Known)
	if a.SetAside > 0 {
		s.say("Moved %d to %s, since they cannot be adopted. The last: %s", a.SetAside, a.SetAsideIn, a.Problem)
	}
	if a.Live > 0 {
		s.say("The server holds %d whose deliveries are still under way, and adopts them once those have ended.", a.Live)
	}
	if a.More {
		s.say("There may be more.")
	}
	if a.New+a.Again > 0 {
		s.say("Next: reknock dlq groups %s", queue)
	}
}
