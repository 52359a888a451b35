// Package recovery is the use case of an operator: finding what happened to a delivery,
// acting on it, and redriving what died.
package recovery

import (
	"log/slog"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store"
)

// Recovery answers operators. Redrives move on only while Run is running.
type Recovery struct {
	store *store.Store
	log   *slog.Logger
	bell  wake.Bell // a redrive may have something to do
}

// New returns the recovery of s.
func New(s *store.Store, log *slog.Logger) *Recovery {
	r := &Recovery{store: s, log: log, bell: wake.NewBell()}
	s.Watch(func(news store.News) {
		if news.Redrives {
			r.bell.Ring()
		}
	})
	return r
}
