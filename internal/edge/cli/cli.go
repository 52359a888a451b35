// Package cli is the command line. Apart from serve, config and those for backups,
// its commands reach a server through package client, as any other program would.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
)

const about = `Reknock gets failed background work through. It keeps a durable record for each
event and subscriber, retries within bounds, and lets you redrive exactly what failed.

Exit codes: 0 done; 1 refused, or failed in part; 2 wrong usage or input; 3 the server
or its store cannot be reached; 4 not found; 5 no valid token, or one that may not do this;
6 serve has found its store damaged.`

// Main runs a command line and returns its exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once

	root, running := rootCommand(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(readEnvironment(cmd.Flags()), refuseEmpty(cmd.Flags()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		running = err == nil
		return err
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !running {
		err = exit(exitUsage, "%w\nRun '%s --help' for usage.", err, cmd.CommandPath())
	}
	code, message := judge(err)
	fmt.Fprintln(cmd.ErrOrStderr(), "reknock:", clean.Text(message, limit.Text))
	return code
}

// sections are the commands as the help lists them.
func sections() []section {
	return []section{
		{"Run a server", []*cobra.Command{demoCommand(), serveCommand(), configCommand(), tokenCommand()}},
		{"Send work", []*cobra.Command{queueCommand(), providerCommand(), tenantCommand(), scheduleCommand(), publishCommand(), workCommand(), schemaCommand()}},
		{"See how it fares", []*cobra.Command{statusCommand(), whyCommand(), alertCommand(), auditCommand(), connectorCommand(), sourceCommand()}},
		{"Recover", []*cobra.Command{dlqCommand(), redriveCommand(), deliveryCommand(), eventCommand(), adoptCommand()}},
		{"Look after the store", []*cobra.Command{backupCommand(), restoreCommand(), exportCommand(), importCommand(), checkCommand()}},
	}
}

type section struct {
	title    string
	commands []*cobra.Command
}

func rootCommand() *cobra.Command {
	root := group("reknock", "Get failed background work through", versionCommand(), completionCommand())
	root.Long, root.SilenceErrors, root.SilenceUsage = about, true, true
	root.Example = "  reknock demo\n  reknock serve\n  reknock status\n  reknock redrive --help"
	root.Version = versionLine()
	root.SetVersionTemplate("{{.Version}}")
	for _, s := range sections() {
		root.AddGroup(&cobra.Group{ID: s.title, Title: s.title + ":"})
		for _, cmd := range s.commands {
			cmd.GroupID = s.title
			root.AddCommand(cmd)
		}
	}
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Example, help.Args = "  reknock help queue set", knownCommand
	}
	root.SetFlagErrorFunc(withNearFlag)
	return root
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, SuggestionsMinimumDistance: 2,
		Args: noSubcommand,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	var examples []string
	for _, c := range commands {
		first, _, _ := strings.Cut(c.Example, "\n")
		examples = append(examples, first)
	}
	cmd.Example = strings.Join(examples, "\n")
	return cmd
}
