package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// These word the mistakes in a command line.

func knownCommand(help *cobra.Command, args []string) error {
	cmd, rest, err := help.Root().Find(args)
	if err != nil || !cmd.HasSubCommands() {
		return err
	}
	return noSubcommand(cmd, rest)
}

func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown command %q", args[0])
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags, and %q is none", cmd.Name(), args[0])
	}
	return nil
}

// withNearFlag names the flags that begin like an unknown one, or that it begins with.
func withNearFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var near []string
	given := strings.ReplaceAll(unknown.GetSpecifiedName(), "_", "-")
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden && len(given) > 2 && (strings.HasPrefix(f.Name, given) || strings.HasPrefix(given, f.Name) && len(f.Name) > 2) {
			near = append(near, "--"+f.Name)
		}
	})
	if len(near) == 0 {
		return err
	}
	return fmt.Errorf("%w; did you mean %s?", err, strings.Join(near, " or "))
}

// oneArgument is for a command whose Use names its one argument.
func oneArgument(cmd *cobra.Command, args []string) error {
	if _, name, _ := strings.Cut(cmd.Use, " "); len(args) != 1 || args[0] == "" {
		return fmt.Errorf("give one %s", name)
	}
	return nil
}

// optionalQueue is for a command that covers all queues unless it is given one. An empty one is likely to be an unset shell variable.
func optionalQueue(cmd *cobra.Command, args []string) error {
	if len(args) > 1 || slices.Contains(args, "") || len(args) == 1 && cmd.Flags().Changed("queue") {
		return errors.New("give one QUEUE, or none for all; for several, give only --queue, and repeat it")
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
