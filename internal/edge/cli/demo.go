package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/internal/edge/demo"
)

func demoCommand() *cobra.Command {
	var keep bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a failure, a redrive and a crash, on a throw-away server",
		Long: `Watch one shipment update reach four subscribers, through a failing provider, a
redrive and a kill -9. It runs a real server on a temporary database, with mock
providers on loopback, takes about ten seconds, and leaves nothing behind.

With --keep the server then stays up, with a throttled provider, an outage, deaths and
deadlines, until Ctrl-C. It prints a link that signs in to the console.`,
		Example: "  reknock demo\n  reknock demo --keep",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			return demo.Run(ctx, self, keep, untilClosed(cmd.OutOrStdout(), stop))
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "stay up with lively traffic, for a look at the console")
	return cmd
}
