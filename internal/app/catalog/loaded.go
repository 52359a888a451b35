package catalog

import (
	"cmp"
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
func (l Loaded) Accepts(name string) error { return accepts(name, l.set.Queue(name)) }

func accepts(name string, row *store.Queue) error {
	if row == nil {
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

// QueuePacer returns that of a queue, or nil if it is its provider's only one, or has been deleted.
func (l Loaded) QueuePacer(name string) (*Paced, error) {
	row := l.set.Queue(name)
	if row == nil || !row.HasSiblings {
		return nil, nil
	} else if p, known := row.DecodedPacer.(*Paced); known {
		return p, nil
	}
	p, err := decodePaced(&row.Paced, l.set.Now)
	if err == nil {
		row.DecodedPacer = &p
	}
	return &p, err
}

// Tenant returns one that the set knows of.
func (l Loaded) Tenant(p *Provider, name string) (*Tenant, error) {
	key := store.TenantKey{Name: name, Provider: p.Name}
	row := l.set.Tenant(key)
	if row == nil {
		row = &store.Tenant{TenantKey: key}
	} else if t, known := row.Decoded.(*Tenant); known && t.provider == p {
		return t, nil
	}
	t, err := DecodeTenant(row, p, l.set.Now)
	if err == nil {
		row.Decoded = t
	}
	return t, err
}

// SavePacers has those written that have changed. The queue and the tenant may be nil. They and the provider must have been planned.
func (l Loaded) SavePacers(p *Provider, queue string, own *Paced, t *Tenant) (err error) {
	if p.PacerChanged() {
		err = p.encode(&l.set.Provider(p.Name).Paced, l.set.Now)
	}
	if own != nil && own.PacerChanged() {
		err = cmp.Or(err, own.encode(&l.set.Queue(queue).Paced, l.set.Now))
	}
	if t != nil && t.PacerChanged() {
		err = cmp.Or(err, t.encode(l.set.Now))
	}
	return err
}
