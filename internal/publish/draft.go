package publish

import (
	"bytes"
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/refuse"
	"github.com/reknock/reknock/internal/topic"
)

// draft is an event that has been checked as far as it can be without the store.
type draft struct {
	client.Event
	generatedID bool
	refusal     error
}

func newDraft(who auth.Caller, e client.Event) draft {
	d := draft{Event: e, refusal: cmp.Or(
		refuse.UnlessID("id", e.ID),
		refuse.UnlessID("entity", e.Entity),
		checkRoute(e),
		who.NeedsRoute(&e, e.Queues),
		checkPayload(e.Payload),
		checkTiming(e),
	)}
	if d.ID == "" {
		// Time-ordered ids go at the end of their index, where random ones would dirty all of it.
		d.ID, d.generatedID = uuid.Must(uuid.NewV7()).String(), true
	}
	d.Queues = slices.Compact(slices.Sorted(slices.Values(e.Queues)))
	return d
}

func checkRoute(e client.Event) error {
	if e.Topic == "" && len(e.Queues) == 0 {
		return refuse.Invalid("topic", "or queues is required, to say who gets the event")
	}
	if e.Topic != "" {
		if err := topic.Check(e.Topic); err != nil {
			return err
		}
	}
	return refuse.UnlessFew("queues", len(e.Queues), limit.Batch)
}

func checkPayload(payload []byte) error {
	const field = "payload"
	switch {
	case len(payload) > limit.Payload:
		return refuse.Field(client.CodeTooLarge, field,
			"is %d bytes, and may be %d at most; store it elsewhere and send a reference", len(payload), limit.Payload)
	case !utf8.Valid(payload):
		return refuse.Field(client.CodeMalformed, field, "is not UTF-8, as JSON must be; send binary data in base64")
	case tooDeep(payload):
		return refuse.Field(client.CodeTooLarge, field, "is nested more than %d deep", limit.JSONDepth)
	}
	return nil
}

// tooDeep expects valid JSON.
func tooDeep(payload []byte) bool {
	if bytes.Count(payload, []byte("["))+bytes.Count(payload, []byte("{")) <= limit.JSONDepth {
		return false
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(payload), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for tokens.StackDepth() <= limit.JSONDepth {
		if _, err := tokens.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

func checkTiming(e client.Event) error {
	if e.Delay != 0 && !e.RunAt.IsZero() {
		return refuse.Invalid("delay", "and run_at cannot both be given")
	}
	return refuse.UnlessWithin("delay", e.Delay, 0, limit.Delay)
}

// due returns when the deliveries are first due. It is never earlier than asked.
func (d *draft) due(now time.Time) (time.Time, error) {
	if d.RunAt.IsZero() {
		return now.Add(d.Delay.Std()), nil
	}
	if d.RunAt.Std().Sub(now) > limit.Delay {
		return now, refuse.Invalid("run_at", "is more than %s away", client.Duration(limit.Delay))
	}
	return d.RunAt.Std().Add(time.Millisecond - 1).Truncate(time.Millisecond), nil
}
