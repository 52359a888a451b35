package store

import (
	"cmp"
	"slices"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Provider returns that of a queue of the Keys. If the queue is gone, nothing is known of it until it has been planned and read.
func (s *WorkingSet) Provider(name string) *Provider {
	if s.providers[name] == nil {
		s.providers[name] = &Provider{Name: name, unread: true}
	}
	return s.providers[name]
}

// PlanProvider has a provider locked and read again, so that its pacer may be changed.
func (s *WorkingSet) PlanProvider(name string) { s.Provider(name).locked = true }

// Locked reports whether the provider was planned.
func (p *Provider) Locked() bool { return p.locked }

// WakeProvider tells those whom a provider holds back to ask again.
func (s *WorkingSet) WakeProvider(name string) { s.news.addProvider(name) }

// WakeQueue is the same for a queue's own pacer.
func (s *WorkingSet) WakeQueue(name string) { s.news.addDue(name, 0) }

// QueueInFlight counts the running attempts of a queue with siblings whose provider was planned, with the group's own changes.
func (s *WorkingSet) QueueInFlight(q *Queue) int {
	return q.running + s.counts.queues[counter[string]{q.Name, string(delivery.Leased)}]
}

// InFlight counts the running attempts of a provider's queues, or of those that push, with the group's own changes.
func (s *WorkingSet) InFlight(p *Provider, onlyPushes bool) int {
	pushes := p.pushing + s.counts.running[counter[string]{p.Name, pushed}]
	if onlyPushes {
		return pushes
	}
	return pushes + p.running - p.pushing + s.counts.running[counter[string]{p.Name, pulled}]
}

// Ending counts the provider's running attempts that have been given to PlanEnd.
func (p *Provider) Ending() int { return p.ending }

// runningOf is two columns for Provider.running and Provider.pushing.
func runningOf(provider string) string {
	sum := `(SELECT CAST(coalesce(sum(n), 0) AS bigint) FROM running r WHERE r.provider = ` + provider
	return sum + `), ` + sum + ` AND way = '` + pushed + `')`
}

func (l *loader) lockProviders() {
	locked := slices.DeleteFunc(sortedKeys(l.set.providers), func(name string) bool { return !l.set.providers[name].locked })
	// What a lone writer has read cannot have changed.
	l.readProviders(slices.DeleteFunc(slices.Clone(locked), func(name string) bool { return !l.shared && !l.set.providers[name].unread }))
	if len(locked) > 0 {
		l.readQueuePacers()
		l.readPlannedTenants()
	}
}

func (l *loader) readQueuePacers() {
	names := slices.DeleteFunc(sortedKeys(l.set.queues), func(name string) bool {
		q := l.set.queues[name]
		return !q.HasSiblings || !l.set.providers[q.Provider.Name].locked
	})
	if len(names) == 0 {
		return
	}
	const running = `(SELECT CAST(coalesce(sum(n), 0) AS bigint) FROM counts WHERE queue = name AND state = 'leased')`
	l.query(`SELECT name, pacer, `+running+` FROM queues WHERE name `+l.conn.OneOf("$1"), []any{names}, func(scan dialect.Scanner) error {
		var read Queue
		scan(&read.Name, &read.pacer, &read.running)
		if q := l.set.queues[read.Name]; q != nil {
			q.pacer, q.running, q.DecodedPacer = read.pacer, read.running, nil
		}
		return nil
	})
}

func (l *loader) readProviders(names []string) {
	if len(names) == 0 {
		return
	}
	l.do(func() error { return l.Tx.lockProviders(names) })
	sql := `SELECT ` + providerColumns + `, ` + runningOf("name") + ` FROM providers WHERE name ` + l.conn.OneOf("$1")
	l.query(sql, []any{names}, func(scan dialect.Scanner) error {
		p := &Provider{locked: true}
		scan(append(providerFields(p), &p.running, &p.pushing)...)
		l.set.providers[p.Name] = p
		return nil
	})
}

var intoPacers = dialect.Into("providers", providerColumns).OnConflict("name", replacing("pacer"))

func (tx *Tx) writeProviders(s *WorkingSet) error {
	var rows [][]any
	for _, name := range sortedKeys(s.providers) {
		if p := s.providers[name]; p.changed {
			rows = append(rows, providerFields(p))
		}
	}
	err := tx.insert(intoPacers, rows...)
	for _, name := range sortedKeys(s.queues) {
		if q := s.queues[name]; q.changed {
			err = cmp.Or(err, tx.SaveQueuePacer(q))
		}
	}
	return cmp.Or(err, tx.writeTenants(s))
}
