// Package phrase has the wording that the CLI, the console and the server's own texts share.
package phrase

import (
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

// Either joins words with "or".
func Either[T ~string](words []T) (text string) {
	for _, word := range words {
		text += " or " + string(word)
	}
	return strings.TrimPrefix(text, " or ")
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

// Argument is ShellWord for the end of a command, where text must not be taken for a flag or a subcommand.
func Argument(text string) string {
	if strings.HasPrefix(text, "-") || slices.Contains([]string{"list", "get", "apply", "stop"}, text) {
		return "-- " + ShellWord(text)
	}
	return ShellWord(text)
}

// Recurrence says when a schedule ticks.
func Recurrence(s client.ScheduleSettings) string {
	if s.Every != 0 {
		return "every " + s.Every.String()
	}
	return s.Cron
}

// CatchUp says what a resume sends at once, or has just sent.
func CatchUp(s client.Schedule) string {
	ticks := Count(len(s.CatchUp), "missed tick", "missed ticks")
	if s.Paused {
		return "To resume it sends " + ticks + " at once."
	}
	return "It was resumed, and " + ticks + " went out at once."
}
