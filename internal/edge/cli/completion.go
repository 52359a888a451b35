package cli

import (
	"context"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
)

func completionCommand() *cobra.Command {
	scripts := map[string]func(*cobra.Command, io.Writer) error{
		"bash":       func(root *cobra.Command, w io.Writer) error { return root.GenBashCompletionV2(w, true) },
		"fish":       func(root *cobra.Command, w io.Writer) error { return root.GenFishCompletion(w, true) },
		"powershell": (*cobra.Command).GenPowerShellCompletionWithDesc,
		"zsh":        (*cobra.Command).GenZshCompletion,
	}
	shells := slices.Sorted(maps.Keys(scripts))
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the script that has a shell complete commands, flags and names",
		Long: `Print the script that has a shell complete commands, flags, and the names of the server's
queues, providers and schedules. Load it in the shell's start-up file. Bash needs bash-completion.`,
		Example: `  source <(reknock completion bash)
  source <(reknock completion zsh)
  reknock completion fish | source
  reknock completion powershell | Out-String | Invoke-Expression`,
		Args: oneArgument, ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			if scripts[args[0]] == nil {
				return exit(exitUsage, "SHELL must be one of %s", strings.Join(shells, ", "))
			}
			return scripts[args[0]](cmd.Root(), cmd.OutOrStdout())
		},
	}
}

// completionTime is how long a person may be kept waiting at the prompt.
const completionTime = 2 * time.Second

// nameLists has the names for each word that stands for one in a command's Use.
var nameLists = map[string]func(context.Context, *client.Client) []string{
	"QUEUE": func(ctx context.Context, c *client.Client) []string {
		return namesIn(c.Queues(ctx), func(q client.Queue) string { return q.Name })
	},
	"PROVIDER": func(ctx context.Context, c *client.Client) []string {
		return namesIn(c.Providers(ctx), func(p client.Provider) string { return p.Name })
	},
	"SCHEDULE": func(ctx context.Context, c *client.Client) []string {
		return namesIn(c.Schedules(ctx), func(s client.Schedule) string { return s.Name })
	},
}

// namesIn ends at an error, for which a prompt has no place.
func namesIn[T any](list iter.Seq2[T, error], name func(T) string) (names []string) {
	for item, err := range list {
		if err == nil {
			names = append(names, name(item))
		}
	}
	return names
}

// completeNames has the server complete a command's first argument, and its --queue.
func completeNames(cmd *cobra.Command, to *connection) {
	from := func(word string) cobra.CompletionFunc {
		return func(cmd *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
			ctx, cancel := context.WithTimeout(cmd.Context(), completionTime)
			defer cancel()
			if nameLists[word] != nil && readEnvironment(cmd.Flags()) == nil {
				if c, _, err := to.open(); err == nil {
					names = slices.DeleteFunc(nameLists[word](ctx, c), func(name string) bool { return !strings.HasPrefix(name, typed) })
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		}
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if words := strings.Fields(cmd.Use); len(args) == 0 && len(words) > 1 {
			return from(strings.Trim(words[1], "[]"))(cmd, args, typed)
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
	if cmd.Flags().Lookup("queue") != nil {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc("queue", from("QUEUE")))
	}
}
