package cli

import (
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/server"
)

func configCommand() *cobra.Command {
	var path string
	var allowTargets []netip.Prefix
	check := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Check a config file as the server would read it",
		Long: `Check a config file as the server would read it, without touching a server or a
database. Give it the server's environment and --allow-target.`,
		Example: "  reknock config check reknock.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				path = args[0]
			}
			config, err := server.LoadConfig(path, allowTargets)
			if err != nil {
				return exit(exitUsage, "%w", err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s is valid, and declares %s, %s, %s, %s and %s.\n", path,
				phrase.Count(len(config.Queues), "queue", "queues"), phrase.Count(len(config.Providers), "provider", "providers"),
				phrase.Count(len(config.Schedules), "schedule", "schedules"), phrase.Count(len(config.Connectors), "connector", "connectors"),
				phrase.Count(len(config.Sources), "source", "sources"))
			return nil
		},
	}
	check.Flags().StringVar(&path, "config", "reknock.yaml", "the file, if FILE is not given")
	fromEnvironment(check.Flags(), "config")
	allowTargetFlag(check.Flags(), &allowTargets)
	return group("config", "Work with the config file", check)
}
