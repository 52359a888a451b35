// Package recovery is the use case of an operator: finding what happened to a
// delivery, and redriving what died.
package recovery

import (
	"log/slog"

	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/wake"
)

// Recovery answers operators. Large redrives finish only while Run is running.
type Recovery struct {
	store       *store.Store
	log         *slog.Logger
	releaseBell wake.Bell
}

// New returns the recovery of s.
func New(s *store.Store, log *slog.Logger) *Recovery {
	r := &Recovery{store: s, log: log, releaseBell: wake.NewBell()}
	s.Watch(func(news store.News) {
		if news.Unreleased {
			r.releaseBell.Ring()
		}
	})
	return r
}
