package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
)

// consent is the flag --yes.
type consent bool

func (c *consent) addFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP((*bool)(c), "yes", "y", false, "do not ask first")
}

// ask returns an error unless --yes was given, or the answer is yes.
func (c consent) ask(ctx context.Context, s session, format string, args ...any) error {
	if c {
		return nil
	}
	fmt.Fprint(s.stderr, clean.Line(fmt.Sprintf(format, args...), limit.Text), " [y/N] ")
	answer, _ := unlessInterrupted(ctx, func() (string, error) { return bufio.NewReader(s.stdin).ReadString('\n') })
	if !isTerminal(s.stdin) || answer == "" {
		fmt.Fprintln(s.stderr)
	}
	switch word := strings.ToLower(strings.Trim(answer, "\ufeff \t\r\n")); {
	case word == "y" || word == "yes":
		return nil
	case answer == "" && ctx.Err() == nil:
		return exit(exitUsage, "nothing was changed, since nobody answered; in a script, add --yes")
	}
	return exit(exitFailed, "nothing was changed")
}
