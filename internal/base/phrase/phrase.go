// Package phrase has the wording that the CLI, the console and the server's own texts share.
package phrase

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
)

// Count writes a number with its noun or verb.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// UpTo words a count that may have stopped short.
func UpTo(n, most int) string {
	if n == most {
		return fmt.Sprint(n, " or more")
	}
	return fmt.Sprint(n)
}

var plainWord = regexp.MustCompile(`^[\w.:/@=+-]+$`)

// ShellWord quotes text for a command that is shown to be pasted.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Controls says how a redrive releases, after the words "It releases".
func Controls(c client.Controls) string {
	text := "all at once"
	if c.Rate.Interval() > 0 {
		text = "at " + c.Rate.String()
	}
	if c.Canary > 0 {
		text = fmt.Sprintf("a canary of %d, and after its delivery the rest %s", c.Canary, text)
	}
	if c.StopIfFailing != nil {
		text += fmt.Sprintf(", and stops if over %.4g%% fail", 100**c.StopIfFailing)
	}
	return text
}

var stoppedSince = map[string]string{
	client.StoppedByOperator: " by an operator",
	client.StoppedByCanary:   ", since a canary failed",
	client.StoppedByFailures: ", since too many failed",
	client.StoppedByRestore:  ", since the store was restored and it may have released the rest before",
	client.StoppedByAge:      ", since nobody applied its plan in time",
}

// RedriveState is the state of a redrive, with what stopped it.
func RedriveState(r client.Redrive) string { return r.State + stoppedSince[r.StopCause] }

// ClassCount is how many of one class a redrive has selected.
type ClassCount struct {
	Class string
	Count int
}

// Classes returns the classes that a plan names, the commonest first, and how many it selected of others.
func Classes(r client.Redrive) (named []ClassCount, others int) {
	others = r.Selected
	for class, n := range r.Classes {
		named, others = append(named, ClassCount{class, n}), others-n
	}
	slices.SortFunc(named, func(a, b ClassCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Class, b.Class)) })
	return named, others
}
