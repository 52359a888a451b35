package connector

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/alert"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/wake"
)

// Source is a Receiver under its name in the config.
type Source struct {
	Name, Kind string
	SetAsideIn string
	Secrets    []string
	Receiver
}

// storeTime is how long the store may keep a source waiting before that counts as down.
const storeTime = 10 * time.Second

// Intake publishes what the sources receive, while Run is running.
type Intake struct {
	sources []*watchedSource
}

// watchedSource is the Sink of its own Receiver.
type watchedSource struct {
	Source
	*health
	Stalls
	publisher *publish.Publisher
	backlog   atomic.Pointer[Backlog]
	tookAt    atomic.Pointer[time.Time] // when it last took messages in, or started
}

// NewIntake returns the intake of some sources.
func NewIntake(sources []Source, publisher *publish.Publisher, log *slog.Logger) *Intake {
	in := &Intake{}
	for _, s := range slices.SortedFunc(slices.Values(sources), func(a, b Source) int { return strings.Compare(a.Name, b.Name) }) {
		watched := &watchedSource{Source: s, health: newHealth("source", s.Name, s.Secrets, log), Stalls: publisher, publisher: publisher}
		watched.Show(Backlog{})
		watched.tookAt.Store(new(time.Now()))
		in.sources = append(in.sources, watched)
	}
	return in
}

// Health returns how each source stands, by name.
func (in *Intake) Health(who auth.Caller) (list []client.Source) {
	for _, s := range in.sources {
		now, backlog := s.get(), s.backlog.Load()
		list = append(list, client.Source{
			Name: s.Name, Kind: s.Kind, State: now.state, Since: now.since, Error: who.Sees(now.problem),
			OldestAge: backlog.age(), SetAside: backlog.SetAside, SetAsideIn: s.SetAsideIn,
		})
	}
	return list
}

func (b *Backlog) age() client.Duration {
	if b.Oldest.IsZero() {
		return 0
	}
	return client.Duration(max(time.Since(b.Oldest), 0).Truncate(time.Millisecond))
}

// Troubles returns what a person should be told of. A source that is working off old messages is not stuck.
func (in *Intake) Troubles() (list []alert.Trouble) {
	for _, s := range in.sources {
		switch now := s.get(); {
		case now.state != client.SourceHealthy && time.Since(now.since.Std()) > alert.SourceDownFor:
			list = append(list, alert.Trouble{Source: s.Name, Rule: client.RuleSourceDown})
		case min(s.backlog.Load().age().Std(), time.Since(*s.tookAt.Load())) > alert.SourceStuckFor:
			list = append(list, alert.Trouble{Source: s.Name, Rule: client.RuleSourceStuck})
		}
	}
	return list
}

// Any reports whether there are sources.
func (in *Intake) Any() bool { return len(in.sources) > 0 }

// List is a page of Health.
func (in *Intake) List(who auth.Caller, page client.Page) (client.List[client.Source], error) {
	return pageOf(who, in.Health(who), page, func(s client.Source) string { return s.Name })
}

// Run receives until ctx ends. A source that is away holds up neither the server nor another source.
func (in *Intake) Run(ctx context.Context) {
	var work sync.WaitGroup
	for _, s := range in.sources {
		work.Go(func() { s.drain(ctx) })
	}
	work.Wait()
}

func (s *watchedSource) drain(ctx context.Context) {
	defer s.Close()
	for pause := time.Duration(0); ; {
		err := s.Receive(ctx, s)
		if ctx.Err() != nil {
			return
		}
		s.record(err)
		pause = nextPause(pause, err)
		wake.Rest(ctx, pause)
	}
}

// Show implements Sink.
func (s *watchedSource) Show(backlog Backlog) { s.backlog.Store(&backlog) }

// Ready implements Sink.
func (s *watchedSource) Ready(ctx context.Context, route client.Event) error {
	defer s.watchStore()()
	return s.publisher.Ready(ctx, route)
}

// watchStore is for a write that neither fails nor returns.
func (s *watchedSource) watchStore() (stop func() bool) {
	return time.AfterFunc(storeTime, func() { s.record(fmt.Errorf("the store has not answered for %s", storeTime)) }).Stop
}

// Accept implements Sink.
func (s *watchedSource) Accept(ctx context.Context, messages []Message) ([]*client.Error, error) {
	defer s.watchStore()()
	s.log.DebugContext(ctx, "received", "count", len(messages))
	refusals := make([]*client.Error, len(messages))
	var events []publish.Relayed
	var places []int
	for i, m := range messages {
		refusals[i] = refuse.As(m.Refusal)
		if m.Refusal == nil {
			events, places = append(events, m.Relayed), append(places, i)
		}
	}
	results, err := s.publisher.Relay(ctx, events)
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		refusals[places[i]] = result.Error
		if messages[places[i]].FixedRoute && unrouted(result.Error) {
			return nil, result.Error
		}
	}
	if len(messages) > 0 {
		s.tookAt.Store(new(time.Now()))
	}
	for i, refusal := range refusals {
		if refusal != nil {
			s.log.Warn("message set aside", "at", messages[i].Ref, "code", refusal.Code, "detail", refusal.Detail)
		}
	}
	return refusals, nil
}

func unrouted(refusal *client.Error) bool {
	return refusal != nil && (refusal.Code == client.CodeNoSubscribers || refusal.Code == client.CodeNotFound)
}
