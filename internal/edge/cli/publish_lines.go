package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/strict"
	"github.com/reknock/reknock/internal/base/wake"
)

// linger is how long a batch waits for more lines, so that a slow pipe is published as it flows.
const linger = 50 * time.Millisecond

type linesReport struct {
	Published  int       `json:"published"`
	Duplicates int       `json:"duplicates"`
	Refused    int       `json:"refused"`
	BadLines   []badLine `json:"bad_lines"` // the first limit.Batch of them; stderr has all
}

type badLine struct {
	Line  int           `json:"line"`
	Error *client.Error `json:"error"`
}

func (r linesReport) String() string {
	return fmt.Sprintf("%d published, %s, %d refused", r.Published, phrase.Count(r.Duplicates, "duplicate", "duplicates"), r.Refused)
}

func publishLines(ctx context.Context, s session, input io.Reader, defaults client.Event) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	report, progress, lines := linesReport{BadLines: []badLine{}}, s.progress(), readLines(ctx, input)
	waiting := func(why string) { progress.update("waiting: " + why) }
	var err error
	for err == nil {
		batch := nextBatch(ctx, lines)
		if len(batch) == 0 {
			break
		}
		var bad []badLine
		if bad, err = report.publish(ctx, s.Client, batch, defaults, waiting); err != nil {
			err = fmt.Errorf("stopped at line %d: %w", batch[0].number, err)
		}
		progress.clear()
		for _, b := range bad {
			fmt.Fprintf(s.stderr, "line %d: %s\n", b.Line, clean.Line(b.Error.Detail, limit.Text))
		}
		progress.update(report.String())
	}
	progress.clear()
	if err = cmp.Or(err, ctx.Err(), s.show(report, func() { s.say("%s.", report) })); err == nil && report.Refused > 0 {
		return exit(exitFailed, "%s refused, starting with line %d", phrase.Count(report.Refused, "line was", "lines were"), report.BadLines[0].Line)
	}
	return err
}

// nextBatch waits for a line, and takes those that follow it closely. It is empty at the end.
func nextBatch(ctx context.Context, lines <-chan line) (batch []line) {
	var enough <-chan time.Time
	for size := 0; len(batch) < limit.Batch && size < limit.Request/4; {
		select {
		case l, more := <-lines:
			if !more {
				return batch
			}
			batch, size = append(batch, l), size+len(l.text)
			if enough == nil {
				enough = time.After(linger)
			}
		case <-enough:
			return batch
		case <-ctx.Done():
			return batch
		}
	}
	return batch
}

// publish sends the lines that read well, and returns those that were refused, here or by the server.
func (r *linesReport) publish(ctx context.Context, c *client.Client, batch []line, defaults client.Event, waiting func(why string)) (bad []badLine, err error) {
	var events []client.Event
	var numbers []int
	for _, l := range batch {
		if l.err != nil {
			return nil, l.err
		}
		event, err := strict.Decode[client.Event](l.text)
		if refusal := refuse.As(cmp.Or(l.refusal, err)); refusal != nil {
			bad = append(bad, badLine{l.number, refusal})
			continue
		}
		events, numbers = append(events, withDefaults(event, defaults)), append(numbers, l.number)
	}
	results, err := publishInTurn(ctx, c, events, waiting)
	for i, result := range results {
		switch {
		case result.Error != nil:
			bad = append(bad, badLine{numbers[i], result.Error})
		case result.Duplicate:
			r.Duplicates++
		default:
			r.Published++
		}
	}
	slices.SortFunc(bad, func(a, b badLine) int { return a.Line - b.Line })
	r.Refused += len(bad)
	r.BadLines = append(r.BadLines, bad[:min(len(bad), limit.Batch-len(r.BadLines))]...)
	return bad, err
}

// offerRest is the time between two offers of what the server had no room for.
const offerRest = 250 * time.Millisecond

// publishInTurn lets a file go as fast as the server, the token and the queues allow. If it fails, it is open which were accepted.
func publishInTurn(ctx context.Context, c *client.Client, events []client.Event, waiting func(why string)) ([]client.PublishResult, error) {
	results, left := make([]client.PublishResult, len(events)), make([]int, len(events))
	for i := range left {
		left[i] = i
	}
	for len(events) > 0 {
		answers, err := c.PublishBatch(ctx, events)
		if err != nil && client.CodeOf(err) != client.CodeOverloaded {
			return nil, err
		}
		again := 0
		for i, answer := range answers {
			if err != nil {
				events[i].ID = answer.ID // a try before the last may have gone through
			}
			results[left[i]] = answer
			if answer.Error != nil && answer.Error.Code == client.CodeOverloaded {
				events[again], left[again] = events[i], left[i]
				again++
			}
		}
		events = events[:again]
		if again > 0 {
			waiting(clean.Line(results[left[0]].Error.Detail, limit.Text))
			wake.Rest(ctx, offerRest)
		}
	}
	return results, nil
}

func withDefaults(e, defaults client.Event) client.Event {
	e.Topic = cmp.Or(e.Topic, defaults.Topic)
	if e.Queues == nil {
		e.Queues = defaults.Queues
	}
	if e.Delay == 0 && e.RunAt.IsZero() && e.Debounce == nil {
		e.Delay, e.RunAt, e.Debounce = defaults.Delay, defaults.RunAt, defaults.Debounce
	}
	if len(defaults.Headers) > 0 {
		given := e.Headers
		e.Headers = maps.Clone(defaults.Headers)
		maps.Copy(e.Headers, given)
	}
	e.OrderKey, e.ReplaceKey = cmp.Or(e.OrderKey, defaults.OrderKey), cmp.Or(e.ReplaceKey, defaults.ReplaceKey)
	e.Deadline = cmp.Or(e.Deadline, defaults.Deadline)
	e.Entity = cmp.Or(e.Entity, defaults.Entity)
	e.Tenant, e.Priority = cmp.Or(e.Tenant, defaults.Tenant), cmp.Or(e.Priority, defaults.Priority)
	e.AllowUnrouted = e.AllowUnrouted || defaults.AllowUnrouted
	return e
}
