package store

import (
	"slices"
	"sync"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// ends knows the deliveries whose end someone on this node is waiting for.
type ends struct {
	mu    sync.Mutex
	bells map[delivery.ID][]wake.Bell
}

// WatchEnd returns a bell that rings when a delivery may have stopped being live, on this node or another.
// It must be called before the first look at the delivery, and may be relied on for limit.Wait.
func (s *Store) WatchEnd(id delivery.ID) (_ wake.Bell, leave func()) {
	bell := wake.NewBell()
	s.ends.change(id, func(bells []wake.Bell) []wake.Bell { return append(bells, bell) })
	if s.cluster != nil {
		s.cluster.askForEnds()
	}
	return bell, func() {
		s.ends.change(id, func(bells []wake.Bell) []wake.Bell {
			return slices.DeleteFunc(bells, func(b wake.Bell) bool { return b == bell })
		})
	}
}

func (e *ends) change(id delivery.ID, change func([]wake.Bell) []wake.Bell) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.bells[id] = change(e.bells[id])
	if len(e.bells[id]) == 0 {
		delete(e.bells, id)
	}
}

func (e *ends) watched() []delivery.ID {
	e.mu.Lock()
	defer e.mu.Unlock()
	return sortedKeys(e.bells)
}

func (e *ends) ring(ids ...delivery.ID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, id := range ids {
		for _, bell := range e.bells[id] {
			bell.Ring()
		}
	}
}
