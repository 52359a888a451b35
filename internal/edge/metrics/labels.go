package metrics

import (
	"maps"
	"slices"
	"sync"

	"github.com/reknock/reknock/internal/base/limit"
)

// other stands for all values beyond a cap. No queue can have this name.
const other = "(other)"

// labels caps the values that come from clients. The first to be seen keep their names.
type labels struct {
	mu      sync.Mutex
	classes map[string]map[string]bool // under each queue that has a label, and under other
}

func newLabels() *labels { return &labels{classes: map[string]map[string]bool{other: {}}} }

// queue returns the label of a queue, and whether it has just been given one. Only with claim can it be.
func (l *labels) queue(name string, claim bool) (label string, fresh bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.classes[name] != nil {
		return name, false
	} else if !claim || len(l.classes) > limit.QueueLabels {
		return other, false
	}
	l.classes[name] = map[string]bool{}
	return name, true
}

// class returns the label of a class, under that of its queue.
func (l *labels) class(queue, class string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	known := l.classes[queue]
	if known != nil && len(known) < limit.ClassLabels {
		known[class] = true
	}
	if known[class] {
		return class
	}
	return other
}

// keep frees the labels of all queues but some, and returns those that it has freed.
func (l *labels) keep(queues map[string]string) (freed []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range slices.Collect(maps.Keys(l.classes)) {
		if _, kept := queues[name]; !kept && name != other {
			delete(l.classes, name)
			freed = append(freed, name)
		}
	}
	return freed
}
