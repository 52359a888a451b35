package store

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Provider is the row of a provider. One that has no row has only its name. The store does not look inside its settings.
type Provider struct {
	Name     string
	Settings string
	Managed  bool
	pacer    string
}

// Pacer returns what is remembered of the provider.
func (p *Provider) Pacer() (pacer pace.Pacer, err error) {
	if p.pacer != "" {
		err = json.Unmarshal([]byte(p.pacer), &pacer)
	}
	return pacer, err
}

// SetPacer replaces what is remembered of the provider.
func (p *Provider) SetPacer(pacer pace.Pacer) error {
	data, err := json.Marshal(pacer)
	if p.pacer = string(data); pacer == (pace.Pacer{}) {
		p.pacer = ""
	}
	return err
}

type lockedProvider struct{ stored, current Provider }

// joinedProvider is the columns after the name, of a provider p that may have no row.
const joinedProvider = "coalesce(p.settings, ''), coalesce(p.managed, false), coalesce(p.pacer, '')"

func providerFields(p *Provider) []any { return []any{&p.Name, &p.Settings, &p.Managed, &p.pacer} }

var (
	intoProviders   = dialect.Into("providers", "name, settings, managed, pacer").OnConflict("name", replacing("settings, managed, pacer"))
	providersByName = byName("providers", func(p *Provider) string { return p.Name })
)

// knownProviders has those that have been set and those that queues name, each with a row for every such queue.
const knownProviders = `(SELECT provider AS name, name AS queue FROM queues UNION ALL SELECT name, '' FROM providers WHERE settings <> '') AS known`

// ProviderFilter picks providers. Its fields are joined by AND, and zero ones pick all.
type ProviderFilter struct {
	Queues        []string // that name them
	Name, NameHas string
	Paced         bool // something is remembered of them
}

// Providers returns a page of the providers that match, by name.
func (v *View) Providers(f ProviderFilter, p Page) (Listing[Provider], error) {
	var w where
	w.andAmong(v, "queue", f.Queues)
	w.andIf("name = ?", f.Name)
	w.andHas("name", f.NameHas)
	if f.Paced {
		w.and("pacer <> ''")
	}
	return providersByName.page(v, p, w, `SELECT DISTINCT name, `+joinedProvider+` FROM `+knownProviders+` LEFT JOIN providers p USING (name)`, providerFields)
}

// ManagedProviders returns the names of those that the config file has declared.
func (v *View) ManagedProviders() ([]string, error) {
	return collect(v, `SELECT name FROM providers WHERE managed`, nil, dialect.Only[string])
}

// current returns a provider that was just read as this transaction has left it.
func (v *View) current(p Provider) Provider {
	if locked := v.providers[p.Name]; locked != nil {
		return locked.current
	}
	return p
}

// LockProvider returns a provider that may be changed and saved.
func (tx *Tx) LockProvider(name string) (Provider, error) {
	if locked := tx.providers[name]; locked != nil {
		return locked.current, nil
	}
	p := Provider{Name: name}
	err := tx.takeTurn()
	if err == nil {
		_, err = tx.one(`SELECT name, settings, managed, pacer FROM providers WHERE name = $1`, []any{name}, providerFields(&p)...)
	}
	if tx.providers == nil {
		tx.providers = map[string]*lockedProvider{}
	}
	tx.providers[name] = &lockedProvider{p, p}
	return p, err
}

// SaveProvider has a provider that was locked written with the commit, once, and only if it has changed.
func (tx *Tx) SaveProvider(p Provider) {
	if locked := tx.providers[p.Name]; locked.current != p {
		locked.current = p
		tx.changes++
	}
}

// WakeProvider tells those whom a provider holds back to ask again.
func (tx *Tx) WakeProvider(name string) { tx.news.addProvider(name) }

func (tx *Tx) writeProviders() error {
	var changed []Provider
	for _, name := range slices.Sorted(maps.Keys(tx.providers)) {
		if locked := tx.providers[name]; locked.current != locked.stored {
			changed = append(changed, locked.current)
		}
	}
	return insertAll(tx, intoProviders, changed, providerFields)
}

// InFlight counts the running attempts of a provider's queues, or of those that push, with this transaction's own changes.
func (tx *Tx) InFlight(provider string, onlyPushes bool) (total int, err error) {
	const leased = string(delivery.Leased)
	err = tx.each(`SELECT name, (SELECT CAST(coalesce(sum(n), 0) AS bigint) FROM counts WHERE queue = name AND state = $2) FROM queues
		WHERE provider = $1 AND (pushes OR NOT $3)`,
		[]any{provider, leased, onlyPushes}, func(scan dialect.Scanner) error {
			var queue string
			var n int
			scan(&queue, &n)
			total += n + tx.counts.queues[counter[string]{queue, leased}]
			return nil
		})
	return total, err
}

// ProviderCounts sums the counts of each provider's queues, or of those among some if that is not nil.
func (v *View) ProviderCounts(providers, among []string) (map[string]Counts, error) {
	counts := make(map[string]Counts, len(providers))
	for _, name := range providers {
		counts[name] = Counts{}
	}
	var w where
	w.and("provider "+v.conn.OneOf("?"), providers)
	w.andAmong(v, "name", among)
	sql := `SELECT provider, state, CAST(sum(n) AS bigint) FROM queues JOIN counts ON queue = name` + w.String() + ` GROUP BY provider, state`
	return counts, v.each(sql, w.args, func(scan dialect.Scanner) error {
		var provider, state string
		var n int
		if scan(&provider, &state, &n); counts[provider] != nil {
			counts[provider][delivery.State(state)] = n
		}
		return nil
	})
}
