package catalog

import (
	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/refuse"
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
		return nil, noSuchQueue(name)
	}
	return q, err
}

// Accepts refuses a queue that takes no new work.
func (l *Lookup) Accepts(name string) error {
	q, err := l.Queue(name)
	if err != nil {
		return err
	}
	return accepts(name, &q.row)
}

func noSuchQueue(name string) error {
	return refuse.NotFound("queue", name, "check the name, or create it with queue/set")
}

// QueueFor is Queue for a caller, who learns nothing of a queue that is not theirs.
func (l *Lookup) QueueFor(who auth.Caller, name string) (*Queue, error) {
	if err := who.NeedsQueue(name); err != nil {
		return nil, err
	}
	return l.Queue(name)
}

// QueueOrDefault is Queue for an attempt that may have outlived its queue.
func (l *Lookup) QueueOrDefault(name string) (*Queue, error) {
	q, err := l.find(name)
	if q == nil && err == nil {
		return byDefault(name), nil
	}
	return q, err
}

// QueuesOrDefaults is QueueOrDefault for many, in one statement. It is for reading only.
func (l *Lookup) QueuesOrDefaults(names []string) (queues []*Queue, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	rows, err := l.view.QueuesNamed(names)
	for i := 0; i < len(rows) && err == nil; i++ {
		l.queues[rows[i].Name], err = decode(&rows[i])
	}
	for i := 0; i < len(names) && err == nil; i++ {
		queues = append(queues, l.queues[names[i]])
		if queues[i] == nil {
			queues[i] = byDefault(names[i])
		}
	}
	return queues, err
}

func byDefault(name string) *Queue {
	return &Queue{QueueSettings: withDefaults(client.QueueSettings{Name: name})}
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

// Subscribers returns the names of the queues that match a topic: sorted, and each once.
func (l *Lookup) Subscribers(name string) ([]string, error) {
	if queues, known := l.topics[name]; known {
		return queues, nil
	}
	queues, err := l.view.Subscribers(name)
	if err == nil {
		l.topics[name] = queues
	}
	return queues, err
}

// Sources returns the names of the queues whose dead-letter queue this is.
func (l *Lookup) Sources(name string) ([]string, error) {
	return l.view.QueueNames(store.QueueFilter{DeadLetterQueue: name})
}

// lockQueue returns a queue that the write may change, or nil if there is none.
func lockQueue(tx *store.Tx, name string) (*Queue, error) {
	if err := tx.LockQueues(name); err != nil {
		return nil, err
	}
	return In(&tx.View).find(name)
}
