package store

import (
	"time"

	"github.com/reknock/reknock/internal/delivery"
)

// AuditEntry is one thing that an operator did.
type AuditEntry struct {
	At         time.Time
	Actor      string
	Action     string
	Reason     string
	Queue      string
	DeliveryID delivery.ID // or 0
	RedriveID  string

	seq int64
}

// AuditFilter picks audit entries. Its fields are joined by AND, and zero ones pick all.
type AuditFilter struct {
	DeliveryID delivery.ID
	RedriveID  string
	Action     string
}

const auditColumns = "at, actor, action, reason, queue, delivery_id, redrive_id"

func auditFields(e *AuditEntry) []any {
	return []any{&e.At, &e.Actor, &e.Action, &e.Reason, &e.Queue, (*int64)(&e.DeliveryID), &e.RedriveID}
}

var (
	intoAudit        = into("audit", auditColumns)
	auditNewestFirst = newestFirst("audit", "seq", func(e *AuditEntry) int64 { return e.seq })
)

// Audit records entries, as of now, in the transaction that does what they tell of.
func (tx *Tx) Audit(entries ...AuditEntry) error {
	for i := range entries {
		entries[i].At = tx.Now
	}
	return insertAll(tx, intoAudit, entries, auditFields)
}

// AuditTrail returns a page of the entries that match, newest first.
func (v *View) AuditTrail(f AuditFilter, p Page) (Listing[AuditEntry], error) {
	var w where
	if f.DeliveryID != 0 {
		w.and("delivery_id = ? AND delivery_id <> 0", int64(f.DeliveryID))
	}
	w.andIf("redrive_id = ? AND redrive_id <> ''", f.RedriveID)
	w.andIf("action = ?", f.Action)
	return auditNewestFirst.page(v, p, w, selectFrom("audit", auditColumns+", seq"),
		func(e *AuditEntry) []any { return append(auditFields(e), &e.seq) })
}
