package store

import (
	"cmp"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// The actions that are a look at a delivery, and change nothing.
const (
	ActionReveal = "payload"
	ActionResult = "result"
)

// AuditEntry is one thing that an operator did.
type AuditEntry struct {
	At        time.Time
	Actor     string
	Action    string
	Reason    string
	Result    string
	Detail    string
	Queue     string
	EventID   string
	RedriveID string
	Provider  string
	Token     string
	Tenant    string
	Schedule  string

	// These are of the delivery as the operator found it, if the entry is about one.
	DeliveryID delivery.ID
	Was        delivery.State
	Attempts   int
	DeadSince  time.Time

	seq int64
}

// About returns the entry for one delivery, which a rule may have changed and which has yet to be saved.
func (e AuditEntry) About(d *Delivery) AuditEntry {
	e.Queue, e.EventID, e.DeliveryID, e.Was, e.Attempts = d.Queue, d.EventID, d.ID, d.saved.state, d.Attempts
	e.Tenant = d.Tenant
	if e.Was == delivery.Dead {
		e.DeadSince = d.saved.finishedAt
	}
	if d.State == delivery.Leased {
		e.Result = cmp.Or(e.Result, "noted")
	}
	e.Result = cmp.Or(e.Result, string(d.State))
	return e
}

// AuditFilter picks audit entries. Its fields are joined by AND, and zero ones pick all.
type AuditFilter struct {
	Queues     []string
	DeliveryID delivery.ID
	EventID    string
	RedriveID  string
	Schedule   string
	Tenant     string
	Actor      string
	Action     string
}

const auditColumns = "at, actor, action, reason, result, detail, queue, event_id, redrive_id, provider, token, schedule, delivery_id, was, attempts, dead_since, tenant"

func auditFields(e *AuditEntry) []any {
	return []any{
		&e.At, &e.Actor, &e.Action, &e.Reason, &e.Result, &e.Detail, &e.Queue, &e.EventID, &e.RedriveID, &e.Provider, &e.Token, &e.Schedule,
		(*int64)(&e.DeliveryID), (*string)(&e.Was), &e.Attempts, &e.DeadSince, &e.Tenant,
	}
}

var (
	intoAudit        = dialect.Into("audit", auditColumns)
	auditNewestFirst = newestFirst("audit", "seq", func(e *AuditEntry) int64 { return e.seq })
)

// Audit records entries, as of now, in the transaction that does what they tell of.
func (tx *Tx) Audit(entries ...AuditEntry) error {
	for i := range entries {
		entries[i].At = tx.Now
	}
	return insertAll(tx, intoAudit, entries, auditFields)
}

// SaveAudited is Save for an operator's change. It records the entry about each delivery.
func (tx *Tx) SaveAudited(entry AuditEntry, deliveries ...*Delivery) error {
	if err := tx.Audit(dialect.Mapped(deliveries, entry.About)...); err != nil {
		return err
	}
	return tx.Save(deliveries...)
}

// LastChange returns the newest entry about a delivery that was not just a look at it, or nil.
func (v *View) LastChange(id delivery.ID) (*AuditEntry, error) {
	return first(v, selectFrom("audit", auditColumns)+` WHERE delivery_id = $1 AND delivery_id <> 0 AND action NOT IN ($2, $3) ORDER BY seq DESC LIMIT 1`,
		[]any{int64(id), ActionReveal, ActionResult}, auditFields)
}

// AuditTrail returns a page of the entries that match, newest first.
func (v *View) AuditTrail(f AuditFilter, p Page) (Listing[AuditEntry], error) {
	var w where
	if f.DeliveryID != 0 {
		w.and("delivery_id = ? AND delivery_id <> 0", int64(f.DeliveryID))
	}
	w.andIf("event_id = ? AND event_id <> ''", f.EventID)
	w.andIf("redrive_id = ? AND redrive_id <> ''", f.RedriveID)
	w.andIf("schedule = ? AND schedule <> ''", f.Schedule)
	w.andAmong(v, "queue", f.Queues)
	w.andIf("tenant = ?", f.Tenant)
	w.andIf("actor = ?", f.Actor)
	w.andIf("action = ?", f.Action)
	return auditNewestFirst.page(v, p, w, selectFrom("audit", auditColumns+", seq"),
		func(e *AuditEntry) []any { return append(auditFields(e), &e.seq) })
}
