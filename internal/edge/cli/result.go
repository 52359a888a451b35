package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
)

func resultCommand() *cobra.Command {
	var query client.ResultQuery
	cmd := &cobra.Command{
		Use: "result ID", Short: "Print what the handler of a delivery has returned", Args: oneArgument,
		Long: `Print what the handler of a delivery has returned. It fails unless the delivery was delivered, and its
result kept. With the scope reveal this is audited.`,
		Example: "  reknock delivery result dlv_42 --wait 5m > report.json",
	}
	cmd.Flags().Var(durationFlag(&query.Wait), "wait", "how long to wait for it to end")
	cmd.Flags().StringVar(&query.Reason, "reason", "", "why, for the audit trail")
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		r, err := awaitResult(ctx, s, args[0], query)
		switch {
		case err != nil:
			return err
		case r.State.Live():
			return exit(exitFailed, "delivery %s is still %s; to wait for its end, give --wait a longer time", args[0], r.State)
		case r.State != client.StateDelivered || r.ResultError != "":
			return &client.NoResultError{DeliveryID: args[0], DeliveryResult: r}
		case r.Result == nil:
			s.aside().say("Delivery %s was delivered, and has no result.", args[0])
			return nil
		}
		return printRevealed(s, r.Result)
	})
}

// awaitResult may wait for longer than one request can.
func awaitResult(ctx context.Context, s session, id string, query client.ResultQuery) (client.DeliveryResult, error) {
	for until := time.Now().Add(query.Wait.Std()); ; {
		query.Wait = client.Duration(min(max(time.Until(until), 0), limit.Wait/2).Round(time.Millisecond))
		r, err := s.Result(ctx, id, query)
		if err != nil || !r.State.Live() || !time.Now().Before(until) {
			return r, err
		}
	}
}
