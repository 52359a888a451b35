package dispatch

import (
	"sync"

	"github.com/reknock/reknock/internal/rules/fair"
)

// leads remembers, for each queue in which a lower tier is waiting, how far the higher ones are ahead. Each node keeps its own share right.
type leads struct {
	mu      sync.Mutex
	byQueue map[string]fair.Lead
}

func (l *leads) of(queue string) fair.Lead {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byQueue[queue]
}

func (l *leads) keep(queue string, lead fair.Lead) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if lead == (fair.Lead{}) {
		delete(l.byQueue, queue)
	} else {
		l.byQueue[queue] = lead
	}
}
