package catalog

import (
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/refuse"
	"github.com/reknock/reknock/internal/store"
)

// Lookup answers questions about queues inside one call of store.Read or
// store.Write, and asks the store each only once. It keeps nothing beyond that
// call, so there is no cache that a pause or a delete could race with.
type Lookup struct {
	view   *store.View
	queues map[string]*Queue
	topics map[string][]string
}

// In returns a Lookup on v.
func In(v *store.View) *Lookup {
	return &Lookup{view: v, queues: map[string]*Queue{}, topics: map[string][]string{}}
}

// Queue returns the queue of that name, or a refusal.
func (l *Lookup) Queue(name string) (*Queue, error) {
	q, err := l.find(name)
	if q == nil && err == nil {
		return nil, refuse.NotFound("queue", name, "check the name, or create it with queue/set")
	}
	return q, err
}

// QueueOrDefault is Queue for an attempt that may have outlived its queue.
func (l *Lookup) QueueOrDefault(name string) (*Queue, error) {
	q, err := l.find(name)
	if q == nil && err == nil {
		return &Queue{QueueSettings: withDefaults(client.QueueSettings{Name: name})}, nil
	}
	return q, err
}

func (l *Lookup) find(name string) (*Queue, error) {
	if q, known := l.queues[name]; known {
		return q, nil
	}
	row, err := l.view.Queue(name)
	if row == nil {
		return nil, err
	}
	q, err := decode(row)
	if err == nil {
		l.queues[name] = q
	}
	return q, err
}

// Subscribers returns the names of the queues that match topic: sorted, and each once.
func (l *Lookup) Subscribers(topic string) ([]string, error) {
	if names, known := l.topics[topic]; known {
		return names, nil
	}
	candidates, err := l.view.Subscriptions(prefixes(topic))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, s := range candidates {
		if matches(s.Pattern, topic) {
			names = append(names, s.Queue)
		}
	}
	slices.Sort(names)
	l.topics[topic] = slices.Compact(names)
	return l.topics[topic], nil
}
