package cli

import (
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
	case phrase.Span(until) == 0:
		return "now"
	case until > 0:
		return "in " + phrase.Span(until).String()
	default:
		return phrase.Span(until).String() + " ago"
	}
}

// exactly is when, followed by the time itself.
func exactly(t client.Time) string {
	if t.IsZero() {
		return ""
	}
	return when(t) + " (" + t.String() + ")"
}

// brief keeps an error from taking over its table.
func brief(text string) string {
	const most = 100
	if line := clean.Line(text, limit.Text); len(line) > most {
		return clean.Line(line, most) + "…"
	}
	return text
}

// inCommands words a refusal's next step for the command line, where the server words it for the API and the SDK for Go.
var inCommands = strings.NewReplacer(
	"event/get lists", "'reknock why EVENT_ID' lists", "with queue/set", "with 'reknock queue set'",
	"from token/create", "from 'reknock token create'", "schedule/list", "'reknock schedule list'", "token/list", "'reknock token list'", "redrive/list", "'reknock redrive list'",
	"use force", "use --force", "with force", "with --force", "force drops", "--force drops", "with allow_unrouted", "with --allow-unrouted",
	"push needs a webhook with a url, or a connector with a name, or pagerduty with a routing_key", "the queue has no target; add --connector NAME or --webhook URL or --pagerduty KEY",
	"unset its push first", "set it with --pull first", "; start it, or check its URL", "",
).Replace

func deliveries(n int) string { return phrase.Count(n, "delivery", "deliveries") }
