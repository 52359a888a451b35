package connector

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/clean"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/publish"
	"github.com/reknock/reknock/internal/refuse"
	"github.com/reknock/reknock/internal/strict"
	"github.com/reknock/reknock/internal/wake"
)

// Source is a Receiver under its name in the config.
type Source struct {
	Name, Kind string
	Receiver
}

// Intake publishes what the sources receive, while Run is running.
type Intake struct {
	publisher *publish.Publisher
	log       *slog.Logger
	sources   []Source

	mu     sync.Mutex
	health []client.Source
}

// NewIntake returns the intake of some sources.
func NewIntake(sources []Source, publisher *publish.Publisher, log *slog.Logger) *Intake {
	in := &Intake{publisher: publisher, log: log}
	in.sources = slices.SortedFunc(slices.Values(sources), func(a, b Source) int { return strings.Compare(a.Name, b.Name) })
	for _, s := range in.sources {
		in.health = append(in.health, client.Source{Name: s.Name, Kind: s.Kind, State: client.SourceStarting, Since: client.Time(time.Now())})
	}
	return in
}

// Health returns how each source stands, by name.
func (in *Intake) Health() []client.Source {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.health)
}

// List is a page of Health. Its cursor is a name.
func (in *Intake) List(who auth.Caller, page client.Page) (list client.List[client.Source], _ error) {
	if err := who.NeedsEverything(); err != nil {
		return list, err
	}
	list.Items = slices.DeleteFunc(in.Health(), func(s client.Source) bool { return s.Name <= page.Cursor })
	if page.Limit > 0 && len(list.Items) > page.Limit {
		list.Items, list.NextCursor = list.Items[:page.Limit], list.Items[page.Limit-1].Name
	}
	return list, nil
}

// Run receives until ctx ends. A source that is away holds up neither the server nor another source.
func (in *Intake) Run(ctx context.Context) {
	var work sync.WaitGroup
	for i, s := range in.sources {
		work.Go(func() { in.drain(ctx, s, &in.health[i]) })
	}
	work.Wait()
}

func (in *Intake) drain(ctx context.Context, s Source, health *client.Source) {
	defer s.Close()
	log := in.log.With("source", s.Name)
	accept := func(ctx context.Context, messages []Message) ([]*client.Error, error) {
		return in.accept(ctx, log, messages)
	}
	for {
		backlog, err := s.Receive(ctx, accept)
		if ctx.Err() != nil {
			return
		}
		if in.record(log, health, backlog, err); err != nil {
			s.Close()
			wake.Rest(ctx, wake.RetryInterval)
		}
	}
}

// record logs only a change, and keeps the last backlog that was seen while the source is down.
func (in *Intake) record(log *slog.Logger, health *client.Source, backlog Backlog, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	state, problem := client.SourceHealthy, ""
	if err != nil {
		state, problem = client.SourceDown, clean.Line(err.Error(), limit.Text)
	}
	if health.Error = problem; err == nil || backlog != (Backlog{}) {
		health.OldestAge, health.SetAside = client.Duration(max(backlog.OldestAge, 0)), backlog.SetAside
	}
	if state == health.State {
		return
	}
	if health.State, health.Since = state, client.Time(time.Now()); err != nil {
		log.Error("source is down, and will be tried again", "error", health.Error)
	} else {
		log.Info("source is healthy")
	}
}

func (in *Intake) accept(ctx context.Context, log *slog.Logger, messages []Message) ([]*client.Error, error) {
	refusals := make([]*client.Error, len(messages))
	var events []client.Event
	var places []int
	for i, m := range messages {
		event, err := m.event()
		if refusals[i] = refuse.As(err); err == nil {
			events, places = append(events, event), append(places, i)
		}
	}
	results, err := in.publisher.PublishBatch(ctx, auth.Server, events)
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		refusals[places[i]] = result.Error
	}
	for i, refusal := range refusals {
		if refusal != nil {
			log.Warn("message set aside", "at", messages[i].Ref, "code", refusal.Code, "detail", refusal.Detail)
		}
	}
	return refusals, nil
}

func (m Message) event() (client.Event, error) {
	if m.Body == nil {
		return client.Event{}, refuse.With(client.CodeTooLarge, "a payload may be %d bytes at most; store it elsewhere and send a reference", limit.Payload)
	}
	event, err := strict.Decode[client.Event](m.Body)
	if err != nil && refuse.As(err) == nil { // whatever is wrong with it, it must not pass for accepted
		err = refuse.With(client.CodeMalformed, "this cannot be read as an event")
	}
	event.ID = cmp.Or(event.ID, m.DefaultID)
	return event, err
}
