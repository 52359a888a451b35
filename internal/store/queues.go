package store

import (
	"cmp"
	"time"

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
	// DeadLetterQueue is the queue whose consumers are told of this one's dead, if any.
	DeadLetterQueue string
	// SaveQueue sets these. They are zero if version 1 of the schema would have had to.
	CreatedAt, ChangedAt time.Time
	// HasSiblings says that other queues name its provider too. Only then does its own pacer count.
	HasSiblings bool
	Paced
	// Provider is read with its queue, so that a claim learns that it need not be paced without a statement of its own.
	// Only its name is saved with the queue.
	Provider Provider
	// These are as Decoded is for a Provider.
	Decoded, DecodedPacer any

	running int // attempts, if its provider is locked and it has siblings
}

const (
	queueColumns = `name, q.settings, paused, gone, q.managed, deleting, pushes, dead_letter_queue, created_at, changed_at, q.pacer, ` + hasSiblings + `, provider, ` + joinedProvider
	hasSiblings  = `(SELECT count(*) FROM (SELECT 1 FROM queues s WHERE s.provider = q.provider LIMIT 2) AS two) > 1`
	fromQueues   = `queues q LEFT JOIN (SELECT name AS provider, settings, managed, pacer FROM providers) AS p USING (provider)`
	selectQueues = `SELECT ` + queueColumns + ` FROM ` + fromQueues
)

func queueFields(q *Queue) []any {
	return append([]any{
		&q.Name, &q.Settings, &q.Paused, &q.Gone, &q.Managed, &q.Deleting, &q.Pushes, &q.DeadLetterQueue, &q.CreatedAt, &q.ChangedAt, &q.pacer, &q.HasSiblings,
	}, providerFields(&q.Provider)...)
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
	Among           []string
	NameHas         string
	NameBegins      string
	Provider        string
	DeadLetterQueue string
	Paced           bool // it has a pacer of its own
}

func (f QueueFilter) where(v *View) (w where) {
	w.andAmong(v, "name", f.Among)
	w.andHas("name", f.NameHas)
	w.andBegins("name", f.NameBegins)
	w.andIf("provider = ?", f.Provider)
	w.andIf("dead_letter_queue = ? AND dead_letter_queue <> ''", f.DeadLetterQueue)
	if f.Paced {
		w.and("q.pacer <> ''")
	}
	return w
}

// Queues returns a page of the queues that match, by name.
func (v *View) Queues(f QueueFilter, p Page) (Listing[Queue], error) {
	return queuesByName.page(v, p, f.where(v), selectQueues, queueFields)
}

// QueueNames returns the names of all queues that match, sorted.
func (v *View) QueueNames(f QueueFilter) ([]string, error) {
	w := f.where(v)
	return collect(v, `SELECT name FROM queues q`+w.String()+` ORDER BY name`, w.args, dialect.Only[string])
}

// QueuesNamed returns those of names that exist.
func (v *View) QueuesNamed(names []string) ([]Queue, error) {
	return collect(v, selectQueues+` WHERE name `+v.conn.OneOf("$1"), []any{names}, queueFields)
}

// AllQueues returns every queue, by name.
func (v *View) AllQueues() ([]Queue, error) {
	return collect(v, selectQueues+` ORDER BY name`, nil, queueFields)
}

const changingQueueColumns = "settings, paused, gone, managed, deleting, pushes, provider, dead_letter_queue, changed_at"

var intoQueues = dialect.Into("queues", "name, created_at, "+changingQueueColumns).OnConflict("name",
	replacing(changingQueueColumns)+", pacer = CASE WHEN queues.provider = excluded.provider THEN queues.pacer ELSE '' END")

// SaveQueue creates or replaces a queue and its subscriptions. LockQueues must have come before.
func (tx *Tx) SaveQueue(q Queue, patterns []string) error {
	return tx.changeQueue(q.Name, patterns, func() error {
		return cmp.Or(
			tx.releaseFlows(`queue = $2 AND queue IN (SELECT name FROM queues WHERE name = $2 AND provider <> $3)`, q.Name, q.Provider.Name),
			tx.insert(intoQueues, []any{q.Name, tx.Now, q.Settings, q.Paused, q.Gone, q.Managed, q.Deleting, q.Pushes, q.Provider.Name, q.DeadLetterQueue, tx.Now}))
	})
}

// SaveQueuePacer writes only that. The queue's provider must be locked.
func (tx *Tx) SaveQueuePacer(q *Queue) error {
	return tx.exec(`UPDATE queues SET pacer = $2 WHERE name = $1`, q.Name, q.pacer)
}

// WakeQueue tells those who wait for its work to ask again.
func (tx *Tx) WakeQueue(name string) { tx.news.addDue(name, 0) }

// WakeProvider tells those whom a provider holds back to ask again.
func (tx *Tx) WakeProvider(name string) { tx.news.addProvider(name) }

// DeleteQueue removes a queue and its subscriptions, and leaves its deliveries. LockQueues must have come before.
func (tx *Tx) DeleteQueue(name string) error {
	return tx.changeQueue(name, nil, func() error {
		return cmp.Or(tx.deleteFlows(name), tx.ForgetKeys(name), tx.exec(`DELETE FROM queues WHERE name = $1`, name))
	})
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
