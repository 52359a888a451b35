package store

// Queue is the row of a queue. The store does not look inside its settings.
type Queue struct {
	Name     string
	Settings []byte
	Paused   bool
	Managed  bool
}

const queueColumns = "name, settings, paused, managed"

func queueFields(q *Queue) []any { return []any{&q.Name, &q.Settings, &q.Paused, &q.Managed} }

var queuesByName = order[Queue]{
	list:  "queues",
	by:    "name",
	after: func(w *where, c cursor) { w.and("name > ?", c.Name) },
	key:   func(q *Queue) cursor { return cursor{Name: q.Name} },
}

// Queue returns the queue of that name, or nil.
func (v *View) Queue(name string) (*Queue, error) {
	return first(v, `SELECT `+queueColumns+` FROM queues WHERE name = $1`, []any{name}, queueFields)
}

// Queues returns a page of queues, by name.
func (v *View) Queues(p Page) (Listing[Queue], error) {
	return queuesByName.page(v, p, where{}, selectFrom("queues", queueColumns), queueFields)
}

// AllQueues returns every queue, by name.
func (v *View) AllQueues() ([]Queue, error) {
	return collect(v, `SELECT `+queueColumns+` FROM queues ORDER BY name`, nil, queueFields)
}

// SaveQueue creates or replaces a queue and its subscriptions.
func (tx *Tx) SaveQueue(q Queue, subscriptions []Subscription) error {
	err := tx.exec(insertInto("queues", queueColumns)+` ON CONFLICT (name) DO UPDATE
		SET settings = excluded.settings, paused = excluded.paused, managed = excluded.managed`, queueFields(&q)...)
	if err != nil {
		return err
	}
	tx.news.addQueue(q.Name, &q)
	return tx.subscribe(q.Name, subscriptions)
}

// DeleteQueue removes a queue and its subscriptions, and leaves its deliveries.
func (tx *Tx) DeleteQueue(name string) error {
	if err := tx.exec(`DELETE FROM queues WHERE name = $1`, name); err != nil {
		return err
	}
	tx.news.addQueue(name, nil)
	return tx.subscribe(name, nil)
}

// Subscription is one topic pattern of a queue, filed under Prefix.
type Subscription struct {
	Prefix  string
	Queue   string
	Pattern string
}

const subscriptionColumns = "prefix, queue, pattern"

func subscriptionFields(s *Subscription) []any { return []any{&s.Prefix, &s.Queue, &s.Pattern} }

// Subscriptions returns those that are filed under prefix.
func (v *View) Subscriptions(prefix string) ([]Subscription, error) {
	return collect(v, `SELECT `+subscriptionColumns+` FROM subscriptions WHERE prefix = $1`, []any{prefix}, subscriptionFields)
}

func (tx *Tx) subscribe(queue string, subscriptions []Subscription) error {
	if err := tx.exec(`DELETE FROM subscriptions WHERE queue = $1`, queue); err != nil {
		return err
	}
	return insertAll(tx, insertInto("subscriptions", subscriptionColumns), subscriptions, subscriptionFields)
}
