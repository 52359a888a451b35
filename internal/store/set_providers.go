package store

import (
	"slices"

	"github.com/reknock/reknock/internal/rules/pace"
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

// SavePacer has the pacer of a provider that was planned written with the group, once.
func (s *WorkingSet) SavePacer(p *Provider, pacer pace.Pacer) error {
	s.changes++
	p.changed = true
	return p.SetPacer(pacer)
}

// WakeProvider tells those whom a provider holds back to ask again.
func (s *WorkingSet) WakeProvider(name string) { s.news.addProvider(name) }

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
	names := slices.DeleteFunc(sortedKeys(l.set.providers), func(name string) bool {
		p := l.set.providers[name]
		return !p.locked || !l.shared && !p.unread // what a lone writer has read cannot have changed
	})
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
	return tx.insert(intoPacers, rows...)
}
