package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
)

// These make the commands that are about one thing, which their argument names.

// getCommand returns the command that shows one thing, by its name or id.
func getCommand[T any](
	argument, short, example string, get func(*client.Client, context.Context, string) (T, error), show func(session, T) error,
) *cobra.Command {
	cmd := &cobra.Command{Use: "get " + argument, Short: short, Example: "  reknock " + example, Args: oneArgument}
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		found, err := get(s.Client, ctx, args[0])
		if err != nil {
			return err
		}
		return show(s, found)
	})
}

// actionCommand returns a command that takes only a reason besides.
func actionCommand[T any](
	use, short, example string, act func(*client.Client, context.Context, string, string) (T, error), show func(session, T) error,
) *cobra.Command {
	var reason string
	cmd := &cobra.Command{Use: use, Short: short, Example: "  reknock " + example, Args: oneArgument}
	reasonFlag(cmd, &reason)
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		answer, err := act(s.Client, ctx, args[0], reason)
		if err != nil {
			return err
		}
		return show(s, answer)
	})
}

func reasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "why, for the audit trail (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("reason"))
}
