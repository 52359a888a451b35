package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/redrive"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Delivery is a delivery with its history, but for the details of earlier attempts that AddDetails reads.
// In a write it is locked, and may be changed and saved.
type Delivery struct {
	delivery.Delivery

	eventRow   int64
	badHistory string // from an export or an earlier version, if it could not be read
	saved      saved
	stored     storedRows
	dirty      bool // it was saved, and has yet to be written
}

// saved is how a delivery stood at its last Save, in the things whose change others must hear of. It is zero for a new one.
type saved struct {
	state      delivery.State
	dueAt      time.Time
	finishedAt time.Time
	redrives   int
	releasedBy int64
	standing   redrive.Standing
	inLine     bool
}

// storedRows is which rows the database has of a delivery. It is zero for a new one.
type storedRows struct {
	table          *deliveryTable
	inLine, result bool
}

func (d *Delivery) markSaved() {
	d.saved = saved{d.State, d.DueAt, d.FinishedAt, d.Redrives, d.ReleasedBy, d.standing(), d.InLine()}
}

func (d *Delivery) markStored() {
	d.stored, d.dirty = storedRows{tableOf(d.State), d.InLine(), d.HasResult}, false
}

func (d *Delivery) standing() redrive.Standing {
	if d.ReleasedBy == 0 {
		return ""
	}
	return redrive.StandingOf(&d.Delivery)
}

// A delivery is read from these columns, which both tables have.
const (
	fixedColumns    = "id, queue, event_row, event_id, entity, tenant"
	changingColumns = "state, attempts, class, error, record"
	deliveryColumns = fixedColumns + ", " + changingColumns
)

// row is a delivery on its way into or out of a table.
type row struct {
	*Delivery
	record            []byte
	tier, errorDigest int64
	riskAt, visibleAt time.Time
}

func (r *row) appendFields(list []any) []any {
	return append(list,
		(*int64)(&r.ID), &r.Queue, &r.eventRow, &r.EventID, &r.Entity, &r.Tenant,
		(*string)(&r.State), &r.Attempts, &r.Class, &r.Error, &r.record)
}

// deliveryTable is one of the two tables of deliveries.
type deliveryTable struct {
	name string
	// searchColumns repeat what statements have to find in the record. No delivery is read from them.
	searchColumns      string
	appendSearchFields func([]any, *row) []any
	// put is an upsert, and no UPDATE joined to a list: so it goes by the primary
	// key, whatever the planner believes about a table that was empty a moment ago.
	add, put *dialect.Insertion
}

var (
	live = newDeliveryTable("live", "tier, due_at, lease_until, deadline, risk_at, request_id, debounce_key, replace_key, corrected", func(list []any, r *row) []any {
		r.tier, r.riskAt = tierOf(&r.Delivery.Delivery), r.AtRiskFrom()
		return append(list, &r.tier, &r.DueAt, &r.LeaseUntil, &r.Deadline, &r.riskAt, &r.RequestID, &r.DebounceKey, &r.ReplaceKey, &r.Corrected)
	})
	finished = newDeliveryTable("finished", "finished_at, reason, maybe_sent, auto_redrives, error_digest, replace_key, visible_at", func(list []any, r *row) []any {
		r.errorDigest, r.visibleAt = errorDigestOf(&r.Delivery.Delivery), r.VisibleAt()
		return append(list, &r.FinishedAt, (*string)(&r.Reason), &r.MaybeSent, &r.AutoRedrives, &r.errorDigest, &r.ReplaceKey, &r.visibleAt)
	})
	deliveryTables = []*deliveryTable{live, finished}
)

func newDeliveryTable(name, searchColumns string, appendSearchFields func([]any, *row) []any) *deliveryTable {
	add := dialect.Into(name, deliveryColumns+", "+searchColumns)
	return &deliveryTable{name, searchColumns, appendSearchFields, add, add.OnConflict("id", replacing(changingColumns+", "+searchColumns))}
}

// rowOf returns the values of all columns.
func (t *deliveryTable) rowOf(d *Delivery) []any {
	const usualRecord, mostColumns = 128, 20
	r := &row{Delivery: d, record: d.appendRecord(make([]byte, 0, usualRecord))}
	return t.appendSearchFields(r.appendFields(make([]any, 0, mostColumns)), r)
}

func tableOf(state delivery.State) *deliveryTable {
	if state.Live() {
		return live
	}
	return finished
}

// deliveryReader reads rows that begin with the deliveryColumns.
type deliveryReader struct {
	row     row
	fields  []any
	summary bool // leave the history out
}

// newDeliveryReader is given where any further columns go.
func newDeliveryReader(more ...any) *deliveryReader {
	r := &deliveryReader{row: row{Delivery: &Delivery{}}}
	r.fields = append(r.row.appendFields(nil), more...)
	return r
}

// read returns what it could read even if it fails.
func (r *deliveryReader) read(scan dialect.Scanner) (*Delivery, error) {
	scan(r.fields...)
	d := new(*r.row.Delivery)
	if d.readRecord(r.row.record, !r.summary) != nil {
		return d, fmt.Errorf("%w: the record of %s cannot be read", ErrDamaged, d.ID)
	}
	d.markSaved()
	d.markStored()
	return d, nil
}

// each returns what hands the delivery of each row to fn.
func (r *deliveryReader) each(fn func(*Delivery)) func(dialect.Scanner) error {
	return func(scan dialect.Scanner) error {
		d, err := r.read(scan)
		if err == nil {
			fn(d)
		}
		return err
	}
}

func (t *deliveryTable) selectWith(clauses string) string {
	return "SELECT " + deliveryColumns + " FROM " + t.name + " d " + clauses
}

func (v *View) load(table *deliveryTable, clauses string, args ...any) (rows []*Delivery, err error) {
	err = v.each(table.selectWith(clauses), args, newDeliveryReader().each(func(d *Delivery) { rows = append(rows, d) }))
	return rows, err
}

func (v *View) withIDs() string {
	return `WHERE id ` + v.conn.OneOf("$1") + ` ORDER BY id` + v.conn.Locking(dialect.ForUpdate)
}

// Deliveries returns those of ids that exist.
func (v *View) Deliveries(ids ...delivery.ID) (map[delivery.ID]*Delivery, error) {
	found := make(map[delivery.ID]*Delivery, len(ids))
	return found, v.findDeliveries(found, ids, deliveryTables...)
}

// findDeliveries looks in the tables in turn for those that have yet to be found.
func (v *View) findDeliveries(found map[delivery.ID]*Delivery, ids []delivery.ID, tables ...*deliveryTable) error {
	missing := func() []int64 {
		return slices.DeleteFunc(numbers(ids), func(id int64) bool { return found[delivery.ID(id)] != nil })
	}
	for _, table := range tables {
		wanted := missing()
		if len(wanted) == 0 {
			return nil
		}
		if err := v.each(table.selectWith(v.withIDs()), []any{wanted}, newDeliveryReader().each(func(d *Delivery) { found[d.ID] = d })); err != nil {
			return err
		}
	}
	return v.checkAbsent(missing())
}

// checkAbsent looks at both tables at once. Another writer may have moved a delivery
// to the first while the second was being read.
func (v *View) checkAbsent(ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	moved, err := v.one(`SELECT id FROM `+both(live.name, finished.name)+` WHERE id `+v.conn.OneOf("$1"), []any{ids}, new(int64))
	if moved {
		return dialect.ErrConflict
	}
	return err
}

// LiveAfter returns up to n live deliveries of a queue, by id from after.
func (tx *Tx) LiveAfter(queue string, after delivery.ID, n int) ([]*Delivery, error) {
	var w where
	if some, err := tx.narrowLive(&w, Filter{Queues: []string{queue}}); !some || err != nil {
		return nil, err
	}
	w.and("queue = ? AND id > ?", queue, int64(after))
	clauses := tx.conn.Via("", false) + w.String() + ` ORDER BY id LIMIT ` + w.param(n) + tx.conn.Locking(dialect.ForUpdate)
	return tx.load(live, clauses, w.args...)
}

// EachRunning shows fn the leased deliveries of a queue, while it asks for more. It locks none.
func (v *View) EachRunning(queue string, fn func(*Summary) (more bool)) error {
	return v.eachLive(`WHERE queue = $1 AND `+isUnclaimable+` AND state = 'leased'`, queue, fn)
}

func (v *View) eachLive(clauses, arg string, fn func(*Summary) (more bool)) error {
	more := true
	each := eachSummary(func(d *Summary) { more = fn(d) })
	return v.each(live.selectWith(clauses), []any{arg}, func(scan dialect.Scanner) error {
		if err := each(scan); err != nil || more {
			return err
		}
		return dialect.ErrEnough
	})
}

// LongestDead returns up to n dead deliveries of a queue.
func (tx *Tx) LongestDead(queue string, n int) ([]*Delivery, error) {
	return tx.load(finished, `WHERE queue = $1 AND `+isDead+` ORDER BY finished_at, id LIMIT $2`+tx.conn.Locking(dialect.ForUpdate), queue, n)
}

func numbers(ids []delivery.ID) []int64 {
	return dialect.Mapped(ids, func(id delivery.ID) int64 { return int64(id) })
}
