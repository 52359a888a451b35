package catalog

import (
	"slices"

	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

// Loaded is Lookup for a command. All commands of a group share what it decodes, so they must change no queue.
type Loaded struct{ set *store.WorkingSet }

// Of returns the queues and providers of a working set.
func Of(set *store.WorkingSet) Loaded { return Loaded{set} }

// Queue returns the queue of that name, or a refusal.
func (l Loaded) Queue(name string) (*Queue, error) {
	row := l.set.Queue(name)
	if row == nil {
		return nil, noSuchQueue(name)
	} else if q, known := row.Decoded.(*Queue); known {
		return q, nil
	}
	q, err := decode(row)
	if err == nil {
		row.Decoded = q
	}
	return q, err
}

// QueueOrDefault is Queue for an attempt that may have outlived its queue.
func (l Loaded) QueueOrDefault(name string) (*Queue, error) {
	if l.set.Queue(name) == nil {
		return byDefault(name), nil
	}
	return l.Queue(name)
}

// Accepts refuses a queue that takes no new work.
func (l Loaded) Accepts(name string) error {
	if row := l.set.Queue(name); row == nil {
		return noSuchQueue(name)
	} else if row.Deleting {
		return refuse.NotFound("queue", name, "it is being deleted; repeat that to finish it, or resume it to keep it")
	}
	return nil
}

// Subscribers returns the queues that match a topic and take new work: sorted, and each once.
func (l Loaded) Subscribers(topic string) []string {
	all := l.set.Subscribers(topic)
	refuses := func(name string) bool { return l.Accepts(name) != nil }
	if slices.ContainsFunc(all, refuses) {
		return slices.DeleteFunc(slices.Clone(all), refuses)
	}
	return all
}

// Provider returns that of a queue. If it was planned, its pacer may be changed and given to SavePacer.
func (l Loaded) Provider(name string) (*Provider, error) {
	row := l.set.Provider(name)
	if p, known := row.Decoded.(*Provider); known {
		return p, nil
	}
	p, err := DecodeProvider(*row, l.set.Now)
	if err == nil {
		row.Decoded = p
	}
	return p, err
}

// SavePacer has a provider's pacer written, if it has changed.
func (l Loaded) SavePacer(p *Provider) error {
	if !p.PacerChanged() {
		return nil
	}
	p.Pacer.Stamp(l.set.Now)
	p.stored = p.Pacer
	return l.set.SavePacer(l.set.Provider(p.Name), p.Pacer)
}
