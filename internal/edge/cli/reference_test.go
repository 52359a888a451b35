package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/internal/testkit/manual"
)

func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, allCommands(child)...)
	}
	return all
}

var (
	invocation = regexp.MustCompile(`\breknock((?: +(?:'[^']*'|"[^"]*"|[^\s|<>)'"#&]+))*)`)
	word       = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
)

// parse does all that Main would before it runs a command.
func parse(arguments string) (path string, _ error) {
	words := word.FindAllString(arguments, -1)
	for i := range words {
		words[i] = strings.Trim(words[i], `'"`)
	}
	cmd, rest, err := rootCommand().Find(words)
	if err != nil {
		return "", err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil || cmd.Flags().Changed("help") {
		return cmd.CommandPath(), err
	}
	return cmd.CommandPath(), errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func TestEachCommandHasAnExampleOfItselfThatParses(t *testing.T) {
	for _, cmd := range allCommands(rootCommand()) {
		own := false
		for _, found := range invocation.FindAllStringSubmatch(strings.ReplaceAll(cmd.Example, "\\\n", ""), -1) {
			if found[1] == "" { // the word is a part of a path or a URL
				continue
			}
			path, err := parse(found[1])
			if own = own || strings.HasPrefix(path, cmd.CommandPath()); err != nil {
				t.Errorf("%s: %v", found[0], err)
			}
		}
		if !own {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}

func TestTheReferenceHasEachCommand(t *testing.T) {
	shared := remote(&cobra.Command{}, nil).Flags()
	page := "\nEach command that talks to a server takes these flags:\n" + flagTable(shared, &pflag.FlagSet{})
	for _, s := range append(sections(), section{"Others", []*cobra.Command{versionCommand(), completionCommand()}}) {
		page += "\n## " + s.title + "\n"
		for _, top := range s.commands {
			for _, cmd := range allCommands(top) {
				if !cmd.HasSubCommands() || cmd.HasFlags() {
					page += describe(cmd, shared)
				}
			}
		}
	}
	manual.Hold(t, "docs/reference/cli.md", page)
}

func describe(cmd *cobra.Command, shared *pflag.FlagSet) string {
	if cmd.Flags().Lookup("url") == nil {
		shared = &pflag.FlagSet{}
	}
	text := cmd.Short + ".\n"
	if cmd.Long != "" {
		text = "```text\n" + cmd.Long + "\n```\n"
	}
	examples := strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n")
	usage := "reknock " + strings.TrimSuffix(cmd.CommandPath(), cmd.Name()) + cmd.Use
	return fmt.Sprintf("\n### `%s`\n\n%s\n```sh\n%s\n```\n%s", usage, text, examples, flagTable(cmd.Flags(), shared))
}

func flagTable(flags, without *pflag.FlagSet) (table string) {
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden || without.Lookup(f.Name) != nil {
			return
		}
		kind, usage := pflag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "false", "0", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		if f.NoOptDefVal != "" {
			kind = ""
		}
		table = cmp.Or(table, "\n| Flag | |\n|---|---|\n") + manual.Row(strings.TrimSpace("--"+f.Name+" "+strings.ToUpper(kind)), usage)
	})
	return table
}
