package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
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
	d = d.Abs()
	if d >= time.Hour {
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

// argument is phrase.ShellWord for the end of a command, where text must not be taken for a flag or a subcommand.
func argument(text string) string {
	if strings.HasPrefix(text, "-") || slices.Contains([]string{"list", "get", "apply", "stop"}, text) {
		return "-- " + phrase.ShellWord(text)
	}
	return phrase.ShellWord(text)
}

// inCommands words a refusal's next step for the command line, where the server words it for the API and the SDK for Go.
var inCommands = strings.NewReplacer(
	"event/get lists", "'reknock why EVENT_ID' lists", "with queue/set", "with 'reknock queue set'",
	"from token/create", "from 'reknock token create'", "schedule/list", "'reknock schedule list'", "token/list", "'reknock token list'", "redrive/list", "'reknock redrive list'",
	"use force", "use --force", "with force", "with --force", "force drops", "--force drops", "with allow_unrouted", "with --allow-unrouted",
	"push needs a webhook with a url, or a connector with a name", "the queue has no target; add --connector NAME or --webhook URL",
	"unset its push first", "set it with --pull first", "; start it, or check its URL", "",
).Replace

func deliveries(n int) string { return phrase.Count(n, "delivery", "deliveries") }
