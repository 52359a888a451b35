// Package publish is the use case of accepting an event and fanning it out.
package publish

import (
	"context"
	"log/slog"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/logs"
	"github.com/reknock/reknock/internal/store"
)

// Publisher accepts events.
type Publisher struct {
	store *store.Store
	log   *slog.Logger
}

// New returns a publisher into s.
func New(s *store.Store, log *slog.Logger) *Publisher {
	return &Publisher{store: s, log: log}
}

// Publish accepts one event. When it returns, the event and all of its deliveries
// are on disk.
func (p *Publisher) Publish(ctx context.Context, who auth.Caller, event client.Event) (client.Published, error) {
	results, err := p.PublishBatch(ctx, who, []client.Event{event})
	if err != nil {
		return client.Published{}, err
	}
	if refusal := results[0].Error; refusal != nil {
		return client.Published{}, refusal
	}
	return *results[0].Published, nil
}

// PublishBatch accepts or refuses each event by itself, in order. An error is the
// store's, and leaves it open which of them were accepted.
func (p *Publisher) PublishBatch(ctx context.Context, who auth.Caller, events []client.Event) ([]client.PublishResult, error) {
	// What needs no store is done first, and not in the time of the one writer.
	drafts := make([]draft, len(events))
	for i, event := range events {
		drafts[i] = newDraft(who, event, "", limit.Payload)
	}
	return p.publish(ctx, who, drafts, refuseIt)
}

func (p *Publisher) publish(ctx context.Context, who auth.Caller, drafts []draft, full whenFull) ([]client.PublishResult, error) {
	results, refused := make([]client.PublishResult, 0, len(drafts)), turnedAway{}
	for len(results) < len(drafts) {
		a := &accept{who: who, drafts: drafts[len(results):], whenFull: full, before: refused}
		if err := p.store.Do(ctx, store.Publishing, a.size(), a); err != nil {
			return nil, err
		}
		for i, result := range a.results {
			p.report(ctx, a.drafts[i].Topic, result.Published)
		}
		results, refused = append(results, a.results...), a.turnedAway
		if full == refuseAll {
			full = takeIt // since a part has been
		}
	}
	return results, nil
}

// report may be given nil, for an event that was refused.
func (p *Publisher) report(ctx context.Context, topic string, published *client.Published) {
	if published == nil {
		return
	}
	ids := make([]string, len(published.Deliveries))
	for i, d := range published.Deliveries {
		ids[i] = d.ID
	}
	logs.Write(ctx, p.log, slog.LevelInfo, "published",
		slog.String("event_id", published.ID), slog.String("topic", topic),
		slog.String("delivery_id", strings.Join(ids, ",")), slog.Bool("duplicate", published.Duplicate))
}
