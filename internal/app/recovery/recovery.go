// Package recovery is the use case of an operator: finding what happened to a delivery, acting on it,
// and redriving what died. A publisher may do some of that to its own events: move them, cancel them and read their results.
package recovery

import (
	"context"
	"log/slog"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store"
)

// Recovery answers operators. Redrives move on only while Run is running.
type Recovery struct {
	store *store.Store
	log   *slog.Logger
	bell  wake.Bell // a redrive may have something to do

	draining context.Context
	// Drain answers all who wait for a result, and keeps later ones from waiting.
	Drain func()
}

// New returns the recovery of s.
func New(s *store.Store, log *slog.Logger) *Recovery {
	r := &Recovery{store: s, log: log, bell: wake.NewBell()}
	r.draining, r.Drain = context.WithCancel(context.Background())
	s.Watch(func(news store.News) {
		if news.Redrives {
			r.bell.Ring()
		}
	})
	return r
}
