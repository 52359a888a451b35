package cli

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/clean"
	"github.com/reknock/reknock/internal/limit"
)

// when writes a time as people compare it with now.
func when(t client.Time) string {
	if t.IsZero() {
		return ""
	}
	until := time.Until(t.Std())
	switch {
	case span(until) == 0:
		return "now"
	case until > 0:
		return "in " + span(until).String()
	default:
		return span(until).String() + " ago"
	}
}

// span is a length of time, no finer than people care for.
func span(d time.Duration) client.Duration {
	if d = d.Abs(); d >= time.Hour {
		return client.Duration(d.Round(time.Minute))
	}
	return client.Duration(d.Round(time.Second))
}

// brief keeps an error from taking over its table.
func brief(text string) string {
	const most = 100
	if line := clean.Line(text, limit.Text); len(line) > most {
		return clean.Line(line, most) + "…"
	}
	return text
}

var plainWord = regexp.MustCompile(`^[\w.:/@=+-]+$`)

// shellWord quotes text for a command that is printed to be pasted.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func deliveries(n int) string { return count(n, "delivery", "deliveries") }
