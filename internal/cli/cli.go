// Package cli is the command line. Apart from serve, config and those for backups,
// its commands reach a server through package client, as any other program would.
package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/clean"
	"github.com/reknock/reknock/internal/limit"
)

// Exit codes.
const (
	exitFailed          = 1
	exitUsage           = 2
	exitUnreachable     = 3
	exitNotFound        = 4
	exitUnauthenticated = 5
)

const about = `Reknock gets failed background work through. It keeps a durable record for each
event and subscriber, retries within bounds, and lets you redrive exactly what failed.

Exit codes: 0 done; 1 refused, or failed in part; 2 wrong usage or input; 3 the server
or its store cannot be reached; 4 not found; 5 no valid token, or one that may not do this.`

// Main runs a command line and returns its exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once

	root, running := group("reknock", "Get failed background work through",
		serveCommand(), demoCommand(), configCommand(), publishCommand(), queueCommand(), providerCommand(),
		workCommand(), statusCommand(), whyCommand(), deliveryCommand(), eventCommand(),
		dlqCommand(), redriveCommand(), scheduleCommand(), alertCommand(), auditCommand(), tokenCommand(),
		adoptCommand(), connectorCommand(), sourceCommand(), schemaCommand(),
		backupCommand(), restoreCommand(), exportCommand(), importCommand(), checkCommand(),
	), false
	root.Long, root.SilenceErrors, root.SilenceUsage = about, true, true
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

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// oneArgument is for a command whose Use names its one argument.
func oneArgument(cmd *cobra.Command, args []string) error {
	if _, name, _ := strings.Cut(cmd.Use, " "); len(args) != 1 || args[0] == "" {
		return fmt.Errorf("give one %s", name)
	}
	return nil
}

// refuseEmpty stops an unset shell variable from dropping a filter or an id in silence.
func refuseEmpty(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if strings.HasPrefix(f.Value.Type(), "string") && (len(values) == 0 || slices.Contains(values, "")) {
			err = fmt.Errorf("--%s is empty; give it a value, or leave it out", f.Name)
		} else if f.Name == "reason" && values[0] == "..." { // pasted from a hint
			err = errors.New("--reason is for the audit trail; put yours in the place of the dots")
		}
	})
	return err
}

// exitError is an error that has chosen its exit code.
type exitError struct {
	error
	code int
}

func exit(code int, format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), code}
}

func judge(err error) (code int, message string) {
	if chosen, ok := errors.AsType[exitError](err); ok {
		return chosen.code, err.Error()
	}
	if errors.Is(err, context.Canceled) {
		return exitFailed, "interrupted"
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return exitUnreachable, fmt.Sprintf("cannot trust the server: %v\nName the authority that signed its certificate with --tls-ca.", err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return exitUnreachable, fmt.Sprintf("cannot trust the server: %v\nUse a --url that its certificate is for, or renew that.", err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return exitUnreachable, "the server speaks plain HTTP; begin its URL with http://, or start it with --tls-cert and --tls-key"
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return exitUnreachable, fmt.Sprintf("%v\nStart one with 'reknock serve', or name yours with --url or REKNOCK_URL.", err)
	}
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return exitCodeOf(refusal.Status), inCommands(err.Error())
	}
	return exitFailed, err.Error()
}

func exitCodeOf(status int) int {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return exitUsage
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return exitUnreachable
	case http.StatusNotFound:
		return exitNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		return exitUnauthenticated
	}
	return exitFailed
}
