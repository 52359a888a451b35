package store

import (
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Provider is the row of a provider. One that has no row has only its name. The store does not look inside its settings.
type Provider struct {
	Name     string
	Settings string
	Managed  bool
	// Decoded is for the catalog to keep what it has made of the row, for as long as a working set lasts.
	Decoded any

	Paced
	running, pushing int // attempts, and those of them that the server makes
	ending           int // attempts that the working set's commands may end
	locked           bool
	unread           bool // no queue has brought its row along
}

// joinedProvider is the columns after the name, of a provider p that may have no row.
const joinedProvider = "coalesce(p.settings, ''), coalesce(p.managed, false), coalesce(p.pacer, '')"

const providerColumns = "name, settings, managed, pacer"

func providerFields(p *Provider) []any { return []any{&p.Name, &p.Settings, &p.Managed, &p.pacer} }

var (
	intoProviders   = dialect.Into("providers", providerColumns).OnConflict("name", replacing("settings, managed, pacer"))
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
		w.and("(pacer <> '' OR name IN (SELECT provider FROM queues WHERE pacer <> ''))")
	}
	return providersByName.page(v, p, w, `SELECT DISTINCT name, `+joinedProvider+` FROM `+knownProviders+` LEFT JOIN providers p USING (name)`, providerFields)
}

// ManagedProviders returns the names of those that the config file has declared.
func (v *View) ManagedProviders() ([]string, error) {
	return collect(v, `SELECT name FROM providers WHERE managed`, nil, dialect.Only[string])
}

// Provider returns one, whether or not it has a row.
func (v *View) Provider(name string) (Provider, error) {
	p := Provider{Name: name}
	_, err := v.one(`SELECT `+providerColumns+` FROM providers WHERE name = $1`, []any{name}, providerFields(&p)...)
	return p, err
}

// LockProvider returns a provider that may be changed and saved.
func (tx *Tx) LockProvider(name string) (Provider, error) {
	if err := tx.lockProviders([]string{name}); err != nil {
		return Provider{}, err
	}
	return tx.Provider(name)
}

func (tx *Tx) lockProviders(names []string) error {
	tx.holdsNames = tx.shared
	return tx.conn.LockRows("providers", names)
}

// SaveProvider writes a provider that was locked, and tells those whom it holds back to ask again.
func (tx *Tx) SaveProvider(p Provider) error {
	tx.news.addProvider(p.Name)
	return tx.insert(intoProviders, providerFields(&p))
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
