package store

import "github.com/reknock/reknock/internal/store/dialect"

// Queue is the row of a queue. The store does not look inside its settings.
type Queue struct {
	Name     string
	Settings []byte
	Paused   bool
	Gone     bool
	Managed  bool
	Pushes   bool // saved, and not read back: the settings say so too
	// Provider is read with its queue, so that a claim learns that it need not be paced without a statement of its own.
	// Only its name is saved with the queue.
	Provider Provider
}

const selectQueues = `SELECT name, q.settings, paused, gone, q.managed, provider, ` + joinedProvider +
	` FROM queues q LEFT JOIN (SELECT name AS provider, settings, managed, pacer FROM providers) AS p USING (provider)`

func queueFields(q *Queue) []any {
	return append([]any{&q.Name, &q.Settings, &q.Paused, &q.Gone, &q.Managed}, providerFields(&q.Provider)...)
}

var queuesByName = byName("queues", func(q *Queue) string { return q.Name })

// Queue returns the queue of that name, or nil.
func (v *View) Queue(name string) (*Queue, error) {
	q, err := first(v, selectQueues+` WHERE name = $1`, []any{name}, queueFields)
	if q != nil {
		q.Provider = v.current(q.Provider)
	}
	return q, err
}

// QueueFilter picks queues. Its fields are joined by AND, and zero ones pick all.
type QueueFilter struct {
	Among    []string
	NameHas  string
	Provider string
}

// Queues returns a page of the queues that match, by name.
func (v *View) Queues(f QueueFilter, p Page) (Listing[Queue], error) {
	var w where
	w.andAmong(v, "name", f.Among)
	w.andHas("name", f.NameHas)
	w.andIf("provider = ?", f.Provider)
	return queuesByName.page(v, p, w, selectQueues, queueFields)
}

// QueuesNamed returns those of names that exist.
func (v *View) QueuesNamed(names []string) ([]Queue, error) {
	return collect(v, selectQueues+` WHERE name `+v.conn.OneOf("$1"), []any{names}, queueFields)
}

// AllQueues returns every queue, by name.
func (v *View) AllQueues() ([]Queue, error) {
	return collect(v, selectQueues+` ORDER BY name`, nil, queueFields)
}

var (
	intoQueues        = dialect.Into("queues", "name, settings, paused, gone, managed, pushes, provider").OnConflict("name", replacing("settings, paused, gone, managed, pushes, provider"))
	intoSubscriptions = dialect.Into("subscriptions", subscriptionColumns)
)

// SaveQueue creates or replaces a queue and its subscriptions.
func (tx *Tx) SaveQueue(q Queue, subscriptions []Subscription) error {
	if err := tx.noteChange(q.Name); err != nil {
		return err
	}
	if err := tx.insert(intoQueues, []any{q.Name, q.Settings, q.Paused, q.Gone, q.Managed, q.Pushes, q.Provider.Name}); err != nil {
		return err
	}
	return tx.subscribe(q.Name, subscriptions)
}

// DeleteQueue removes a queue and its subscriptions, and leaves its deliveries.
func (tx *Tx) DeleteQueue(name string) error {
	if err := tx.noteChange(name); err != nil {
		return err
	}
	if err := tx.exec(`DELETE FROM queues WHERE name = $1`, name); err != nil {
		return err
	}
	return tx.subscribe(name, nil)
}

const selectQueueVersion = `SELECT coalesce(max(version), 0) FROM queue_changes`

// noteChange numbers a change. As each is made alone, the numbers rise in commit order.
func (tx *Tx) noteChange(queue string) error {
	if !tx.alone {
		return errNotAlone
	}
	tx.news.Queues = append(tx.news.Queues, queue)
	return tx.exec(`INSERT INTO queue_changes (name, version) VALUES ($1, (`+selectQueueVersion+`) + 1)
		ON CONFLICT (name) DO UPDATE SET version = excluded.version`, queue)
}

// Subscription is one topic pattern of a queue, filed under Prefix.
type Subscription struct {
	Prefix  string
	Queue   string
	Pattern string
}

const subscriptionColumns = "prefix, queue, pattern"

func subscriptionFields(s *Subscription) []any { return []any{&s.Prefix, &s.Queue, &s.Pattern} }

// Subscriptions returns those that are filed under any of the prefixes.
func (v *View) Subscriptions(prefixes []string) ([]Subscription, error) {
	return collect(v, `SELECT `+subscriptionColumns+` FROM subscriptions WHERE prefix `+v.conn.OneOf("$1"),
		[]any{prefixes}, subscriptionFields)
}

func (tx *Tx) subscribe(queue string, subscriptions []Subscription) error {
	if err := tx.exec(`DELETE FROM subscriptions WHERE queue = $1`, queue); err != nil {
		return err
	}
	return insertAll(tx, intoSubscriptions, subscriptions, subscriptionFields)
}
