// Package publish is the use case of accepting an event and fanning it out.
package publish

import (
	"context"
	"log/slog"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/refuse"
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
		drafts[i] = newDraft(who, event, "")
	}
	return p.publish(ctx, who, drafts, refuseIt)
}

func (p *Publisher) publish(ctx context.Context, who auth.Caller, drafts []draft, full whenFull) ([]client.PublishResult, error) {
	results, refused := make([]client.PublishResult, 0, len(drafts)), turnedAway{}
	for len(results) < len(drafts) {
		rest := drafts[len(results):]
		verdicts, err := store.Write(ctx, p.store, func(tx *store.Tx) ([]verdict, error) { return accept(tx, who, rest, full, refused) })
		if err != nil {
			return nil, err
		}
		for i, v := range verdicts {
			refused.note(&rest[i], v.refusal)
			results = append(results, p.report(ctx, v))
		}
		if full == refuseAll {
			full = takeIt // since a part has been
		}
	}
	return results, nil
}

func (p *Publisher) report(ctx context.Context, v verdict) client.PublishResult {
	result := v.result()
	if result.Error != nil {
		return result
	}
	ids := make([]string, len(result.Deliveries))
	for i, d := range result.Deliveries {
		ids[i] = d.ID
	}
	p.log.LogAttrs(ctx, slog.LevelInfo, "published",
		slog.String("event_id", v.event.ID), slog.String("topic", v.event.Topic),
		slog.String("delivery_id", strings.Join(ids, ",")), slog.Bool("duplicate", v.duplicate))
	return result
}

func (v verdict) result() client.PublishResult {
	if v.refusal != nil {
		return client.PublishResult{Error: refuse.As(v.refusal)}
	}
	published := &client.Published{ID: v.event.ID, Duplicate: v.duplicate}
	for _, branch := range v.event.FanOut {
		published.Deliveries = append(published.Deliveries, client.DeliveryRef{ID: branch.ID.String(), Queue: branch.Queue, State: client.State(v.states[branch.ID])})
	}
	return client.PublishResult{Published: published}
}
