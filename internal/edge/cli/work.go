package cli

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/edge/cli/worker"
)

func workCommand() *cobra.Command {
	w := worker.Worker{WorkOptions: client.WorkOptions{Drain: math.MaxInt64}}
	cmd := &cobra.Command{
		Use:   "work QUEUE -- COMMAND [ARG...]",
		Short: "Run a command for each delivery of a queue",
		Long: `Run COMMAND for each delivery, with the payload on its stdin. Its environment has
REKNOCK_KEY (the idempotency key), REKNOCK_EVENT_ID, REKNOCK_DELIVERY_ID, REKNOCK_QUEUE,
REKNOCK_TOPIC, REKNOCK_ENTITY, REKNOCK_TENANT, REKNOCK_HEADERS (a JSON object),
REKNOCK_ATTEMPT and REKNOCK_MAYBE_SENT, and, if the event has them, REKNOCK_DEADLINE
and TRACEPARENT.

Its exit code is the outcome, as in sysexits.h:
   0     delivered
  65     permanent: dead at once
  69     unavailable
  75     throttled: retried without spending an attempt
  other  transient

A failure's class is exit_CODE, and its error is the end of the command's stderr.
The lease is kept alive while the command runs. If it is lost, the delivery is cancelled,
or the queue's timeout or the deadline is reached, the command is killed.
On SIGINT or SIGTERM running commands finish, and no more start; a second signal kills them.`,
		Example: `  reknock work sms -- ./send-sms.sh
  reknock work sms --concurrency 8 -- node send-sms.js`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return errors.New("give a queue, then --, then the command to run")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.Var(countFlag(&w.Concurrency), "concurrency", "how many commands run at once (default 1)")
	flags.Var(spanFlag((*client.Duration)(&w.Lease)), "lease", "how soon a killed worker's deliveries are given up on (default 10s)")
	flags.Var(countFlag(&w.Limit), "limit", "stop after this many attempts")
	flags.BoolVar(&w.Result, "result", false, "keep the command's stdout, which must be JSON, as the delivery's result")
	flags.BoolVar(&w.UntilIdle, "until-idle", false, "stop when nothing is due")

	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		// Found out any later, a typo would spend the attempts of every delivery.
		if _, err := exec.LookPath(args[1]); err != nil {
			return exit(exitUsage, "%w", err)
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		hard, cancel := secondSignal()
		defer cancel()
		w.Command, w.Cutoff = args[1:], hard.Done()
		w.Stdout, w.Stderr = untilClosed(s.stdout, stop), untilClosed(s.stderr, stop)
		w.Log = newLogger(w.Stderr, s.json, slog.LevelDebug)
		return w.Run(ctx, s.Client, args[0])
	})
}
