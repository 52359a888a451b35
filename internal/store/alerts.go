package store

import (
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

// Alert is the row of a rule that holds for a subject, or did until lately.
type Alert struct {
	// Subject is the name of a queue. Any other has its kind and a colon in front, which no queue's name has.
	Subject   string
	Rule      string
	Since     time.Time
	Fired     bool
	Published bool      // its firing was an event
	CalmSince time.Time // while the rule does not hold
	Count     int
	Text      string
	SeenAt    time.Time // when a node last saw it hold, if the store cannot tell
}

const (
	changingAlertColumns = "since, fired, published, calm_since, n, text, seen_at"
	alertColumns         = "queue, rule, " + changingAlertColumns
)

func alertFields(a *Alert) []any {
	return []any{&a.Subject, &a.Rule, &a.Since, &a.Fired, &a.Published, &a.CalmSince, &a.Count, &a.Text, &a.SeenAt}
}

var (
	selectAlerts = selectFrom("alerts", alertColumns)
	intoAlerts   = dialect.Into("alerts", alertColumns).OnConflict("queue, rule", replacing(changingAlertColumns))

	alertsByQueue = order[Alert]{
		list:  "alerts",
		by:    "queue, rule",
		after: func(w *where, c cursor) { w.and("(queue, rule) > (?, ?)", c.Name, c.Then) },
		key:   func(a *Alert) cursor { return cursor{Name: a.Subject, Then: a.Rule} },
	}
)

// Alerts returns all rows of the subjects. In a write, no other can change an alert meanwhile.
func (v *View) Alerts(subjects []string) ([]Alert, error) {
	if err := v.lock("alerts"); err != nil {
		return nil, err
	}
	return collect(v, selectAlerts+` WHERE queue `+v.conn.OneOf("$1"), []any{subjects}, alertFields)
}

const isOfQueue = "queue NOT LIKE '%:%'"

// OtherSubjects returns those that have a row and are no queue.
func (v *View) OtherSubjects() ([]string, error) {
	return collect(v, `SELECT DISTINCT queue FROM alerts WHERE NOT `+isOfQueue, nil, dialect.Only[string])
}

// Firing returns a page of the alerts that have fired and still hold, of some queues or of all if that is nil.
func (v *View) Firing(queues []string, p Page) (Listing[Alert], error) {
	var w where
	w.and("fired AND calm_since IS NULL")
	w.andAmong(v, "queue", queues)
	return alertsByQueue.page(v, p, w, selectAlerts, alertFields)
}

// SaveAlerts creates or replaces rows.
func (tx *Tx) SaveAlerts(alerts []Alert) error { return insertAll(tx, intoAlerts, alerts, alertFields) }

// DeleteAlert removes one.
func (tx *Tx) DeleteAlert(a Alert) error {
	return tx.exec(`DELETE FROM alerts WHERE queue = $1 AND rule = $2`, a.Subject, a.Rule)
}
