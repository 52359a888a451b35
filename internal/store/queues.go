package store

import (
	"cmp"

	"github.com/reknock/reknock/internal/store/dialect"
)

// Queue is the row of a queue. The store does not look inside its settings.
type Queue struct {
	Name     string
	Settings []byte
	Paused   bool
	Gone     bool
	Managed  bool
	Deleting bool // a forced delete is cancelling its work
	Pushes   bool
	// Provider is read with its queue, so that a claim learns that it need not be paced without a statement of its own.
	// Only its name is saved with the queue.
	Provider Provider
	// Decoded is as for a Provider.
	Decoded any
}

const (
	queueColumns = `name, q.settings, paused, gone, q.managed, deleting, pushes, provider, ` + joinedProvider
	fromQueues   = `queues q LEFT JOIN (SELECT name AS provider, settings, managed, pacer FROM providers) AS p USING (provider)`
	selectQueues = `SELECT ` + queueColumns + ` FROM ` + fromQueues
)

func queueFields(q *Queue) []any {
	return append([]any{&q.Name, &q.Settings, &q.Paused, &q.Gone, &q.Managed, &q.Deleting, &q.Pushes}, providerFields(&q.Provider)...)
}

var queuesByName = byName("queues", func(q *Queue) string { return q.Name })

// Queue returns the queue of that name, or nil. In a write, that stays true until it ends.
func (v *View) Queue(name string) (*Queue, error) {
	if err := v.useQueues([]string{name}); err != nil {
		return nil, err
	}
	return first(v, selectQueues+` WHERE name = $1`, []any{name}, queueFields)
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

const changingQueueColumns = "settings, paused, gone, managed, deleting, pushes, provider"

var intoQueues = dialect.Into("queues", "name, "+changingQueueColumns).OnConflict("name", replacing(changingQueueColumns))

// SaveQueue creates or replaces a queue and its subscriptions. LockQueues must have come before.
func (tx *Tx) SaveQueue(q Queue, patterns []string) error {
	return tx.changeQueue(q.Name, patterns, func() error {
		return tx.insert(intoQueues, []any{q.Name, q.Settings, q.Paused, q.Gone, q.Managed, q.Deleting, q.Pushes, q.Provider.Name})
	})
}

// DeleteQueue removes a queue and its subscriptions, and leaves its deliveries. LockQueues must have come before.
func (tx *Tx) DeleteQueue(name string) error {
	return tx.changeQueue(name, nil, func() error { return tx.exec(`DELETE FROM queues WHERE name = $1`, name) })
}

// changeQueue takes the queue's running attempts along to the provider that it has afterwards.
func (tx *Tx) changeQueue(name string, patterns []string, change func() error) error {
	return cmp.Or(tx.countRunning(name, -1), change(), tx.countRunning(name, 1), tx.subscribe(name, patterns), tx.noteChange(name))
}

const selectQueueVersion = `SELECT coalesce(max(version), 0) FROM queue_changes`

// noteChange numbers a change. LockQueues admits one at a time, so the numbers rise in commit order.
func (tx *Tx) noteChange(queue string) error {
	tx.news.Queues = append(tx.news.Queues, queue)
	return tx.exec(`INSERT INTO queue_changes (name, version) VALUES ($1, (`+selectQueueVersion+`) + 1)
		ON CONFLICT (name) DO UPDATE SET version = excluded.version`, queue)
}
