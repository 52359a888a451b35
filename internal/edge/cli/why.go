package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
)

// explained is an event in which each delivery comes with its history.
type explained struct {
	client.EventRecord
	Deliveries []client.DeliveryRecord `json:"deliveries"`
}

// eventsExplained bounds what is told of an entity.
const eventsExplained = 10

func whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why ID",
		Short: "Say what became of an event for each subscriber, and what it is waiting for",
		Long: `Say what became of an event for each subscriber, and what it is waiting for. ID is that of an
event or a delivery, an idempotency key, or an entity. --json prints a line for each event.`,
		Example: "  reknock why shipment:42:v3\n  reknock why shipment:42",
		Args:    oneArgument,
	}
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		events, err := findEvents(ctx, s, args[0])
		for i := 0; i < len(events) && err == nil; i++ {
			if i > 0 && !s.json {
				s.say("")
			}
			err = explain(ctx, s, events[i])
		}
		return err
	})
}

// findEvents returns the ids of the events that text leads to, newest first.
func findEvents(ctx context.Context, s session, text string) (ids []string, err error) {
	if _, err := s.Event(ctx, text); client.CodeOf(err) != client.CodeNotFound {
		return []string{text}, err
	}
	if strings.HasPrefix(text, "dlv_") {
		if d, err := s.Delivery(ctx, text); client.CodeOf(err) != client.CodeNotFound {
			return []string{d.EventID}, err
		}
	}
	for _, filter := range []client.DeliveryFilter{{Key: text}, {Entity: text}} {
		if ids, err = eventsOf(ctx, s, filter); len(ids) > 0 || err != nil {
			return ids, err
		}
	}
	return nil, exit(exitNotFound, "no event, delivery, key or entity is %q; a publish that was refused leaves no record", text)
}

func eventsOf(ctx context.Context, s session, filter client.DeliveryFilter) (ids []string, _ error) {
	for d, err := range s.Deliveries(ctx, filter) {
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(ids, d.EventID):
		case len(ids) == eventsExplained:
			s.aside().say("These are the newest %d events. For all: reknock delivery list --entity %s\n", len(ids), phrase.ShellWord(filter.Entity))
			return ids, nil
		default:
			ids = append(ids, d.EventID)
		}
	}
	return ids, nil
}

func explain(ctx context.Context, s session, id string) error {
	event, err := s.Event(ctx, id)
	e := explained{event, make([]client.DeliveryRecord, len(event.Deliveries))}
	for i := 0; i < len(e.Deliveries) && err == nil; i++ {
		e.Deliveries[i], err = s.Delivery(ctx, event.Deliveries[i].ID)
	}
	if err != nil {
		return err
	}
	return s.show(e, func() { e.tell(s.output) })
}

func (e explained) tell(o output) {
	o.say("Event %s, topic %s, published %s.\n", e.ID, cmp.Or(e.Topic, "none"), e.PublishedAt)
	if len(e.Deliveries)+len(e.Removed) == 0 {
		o.say("No queue subscribed to it.")
		return
	}
	var rows [][]any
	for _, d := range e.Deliveries {
		rows = append(rows, []any{d.Queue, d.ID, phrase.State(d.Delivery), d.Attempts, when(d.NextAttemptAt), d.Class, brief(lastError(d))})
	}
	for _, d := range e.Removed {
		rows = append(rows, []any{d.Queue, d.ID, "removed", "", "", "", ""})
	}
	o.table("QUEUE\tDELIVERY\tSTATE\tATTEMPTS\tNEXT ATTEMPT\tCLASS\tLAST ERROR", rows)
	for _, d := range e.Deliveries {
		for i, line := range explanation(d) {
			if i == 0 {
				o.say("\n%s:", d.Queue)
			}
			o.say("  %s", line)
		}
	}
	for _, d := range e.Removed {
		o.say("\n%s:\n  %s", d.Queue, phrase.Removed)
	}
}

// explanation is what a delivery waits for, what was last done to it, and what could be done next.
func explanation(d client.DeliveryRecord) (lines []string) {
	for _, s := range phrase.Explanation(d) {
		lines = append(lines, s.Before+exactly(s.At)+s.After)
	}
	if d.Progress != nil {
		lines = append(lines, "Progress: "+clean.Line(phrase.ProgressOf(d.Progress).Text, limit.Text))
	}
	if d.Stack != "" && d.Why != nil {
		lines = append(lines, "It failed "+phrase.ThrownAt(d.Stack))
	}
	for _, step := range phrase.NextSteps(d, time.Now()) {
		lines = append(lines, strings.TrimSuffix(step.Text+": "+step.Command, ": "))
	}
	return lines
}

// lastError prefers the history's text, which for a push says what the endpoint replied.
func lastError(d client.DeliveryRecord) string {
	for _, attempt := range slices.Backward(d.History) {
		if attempt.Class != "" {
			return attempt.Error
		}
	}
	return d.Error
}
