package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store/dialect"
)

const isDead = "state = 'dead'"

// Filter picks deliveries. Its fields are joined by AND, and zero ones pick all.
type Filter struct {
	Queues         []string
	Tenants        []string
	State          delivery.State
	IDs            []delivery.ID
	EventID        string
	Key            string
	Entity         string
	Classes        []string
	Topic          string // a pattern, for the dead only
	ErrorGroup     ErrorGroupID
	MaybeSent      *bool
	FinishedAfter  time.Time
	FinishedBefore time.Time
	// These two spare a search for an automatic redrive the rows that the rules would refuse.
	NotPermanent      bool
	AutoRedrivesBelow int
}

// namesFew reports whether an index leads straight to the few rows that can match.
func (f Filter) namesFew() bool {
	return f.IDs != nil || f.EventID != "" || f.Key != "" || f.Entity != ""
}

// Summary is a delivery without its history. Unlike a Delivery, it cannot be saved.
type Summary Delivery

func eachSummary(fn func(*Summary)) func(dialect.Scanner) error {
	reader := newDeliveryReader()
	reader.summary = true
	return reader.each(func(d *Delivery) { fn((*Summary)(d)) })
}

func (v *View) summaries(sql string, args []any) (rows []Summary, err error) {
	err = v.each(sql, args, eachSummary(func(s *Summary) { rows = append(rows, *s) }))
	return rows, err
}

var deliveriesNewestFirst = newestFirst("deliveries", "id", func(s *Summary) int64 { return int64(s.ID) })

// both reads as one table. A condition on it reaches the indexes of each.
func both(fromLive, fromFinished string) string {
	return "(" + selectFrom(fromLive, deliveryColumns) + " UNION ALL " + selectFrom(fromFinished, deliveryColumns) + ") AS d"
}

// searching names a table with the index for a filter: one that leads straight to the few rows
// of an id or an entity, and otherwise the one that is given, which has the order of the list.
func (v *View) searching(table *deliveryTable, f Filter, ordered string) string {
	switch {
	case f.IDs != nil || f.EventID != "" || f.Key != "":
		return table.name + v.conn.Via("", false)
	case f.Entity != "":
		return table.name + v.conn.Via(table.name+"_by_entity", false)
	case f.Tenants != nil && f.State == delivery.Dead:
		return table.name + v.conn.Via("finished_dead_by_tenant", false)
	}
	return table.name + v.conn.Via(ordered, true)
}

// finishedIndex returns the smallest index that has all finished deliveries that match, by id.
func finishedIndex(f Filter) string {
	switch {
	case f.State != "" && f.State != delivery.Delivered:
		return "finished_by_state"
	case f.Classes != nil:
		return "finished_by_class"
	case f.Queues != nil:
		return "finished_by_queue"
	}
	return ""
}

// Find returns a page of the deliveries that match, newest first.
func (v *View) Find(f Filter, p Page) (Listing[Summary], error) {
	w, err := v.where(f)
	if err != nil {
		return Listing[Summary]{}, err
	}
	if f.Tenants != nil && !f.namesFew() && f.State != delivery.Dead {
		return v.findOfTenants(f, p)
	}
	inLive, inFinished := f.State == "" || f.State.Live(), !f.State.Live()
	var narrowed where
	narrowed.args = w.args
	if inLive {
		if inLive, err = v.narrowLive(&narrowed, f); err != nil {
			return Listing[Summary]{}, err
		}
	}
	w.args = narrowed.args
	from, fromFinished := v.searching(live, f, "")+narrowed.String(), v.searching(finished, f, finishedIndex(f))
	switch {
	case inLive && inFinished:
		from = both(from, fromFinished)
	case inLive:
		from = "(" + selectFrom(from, deliveryColumns) + ") AS d"
	default: // also for a live state that has no deliveries, which its index tells at once
		from = fromFinished
	}
	return deliveriesNewestFirst.pageBy(p, w, selectFrom(from, deliveryColumns), v.summaries)
}

// fewLive is how many live deliveries are found by their queues and then sorted. More are common enough to be met on a walk along the ids.
const fewLive = 5000

// narrowLive reports whether any live delivery can match. No index has a queue's in the order of their
// ids, since each claim and settle would pay for it. So if they are few, it adds a term that names them.
func (v *View) narrowLive(w *where, f Filter) (some bool, _ error) {
	if f.Queues == nil && f.State == "" || f.namesFew() {
		return true, nil
	}
	counts, err := v.Totals(f.Queues)
	if err != nil || counts.Live() == 0 || f.State != "" && counts[f.State] == 0 {
		return false, err
	}
	if f.Queues != nil && counts.Live() <= fewLive {
		ofQueues := `SELECT id FROM live WHERE queue ` + v.conn.OneOf(w.param(f.Queues)) + ` AND `
		w.and("id " + v.conn.AmongRows(ofQueues+isClaimable+` UNION ALL `+ofQueues+isUnclaimable))
	}
	return true, nil
}

func (v *View) selectSummaries() string {
	return selectFrom(both(live.name, finished.name), deliveryColumns) + ` WHERE id ` + v.conn.OneOf("$1")
}

func (v *View) where(f Filter) (w where, err error) {
	w.andAmong(v, "queue", f.Queues)
	w.andIf("entity = ? AND entity <> ''", f.Entity)
	w.andAmong(v, "tenant", f.Tenants)
	if f.Tenants != nil {
		w.and("tenant <> ''")
	}
	w.andAmong(v, "class", f.Classes)
	if f.Classes != nil {
		w.and("class <> ''")
	}
	w.andState(f.State)
	if f.NotPermanent {
		w.and("reason <> ?", string(delivery.DeadPermanent))
	}
	if f.AutoRedrivesBelow > 0 {
		w.and("auto_redrives < ?", f.AutoRedrivesBelow)
	}
	if topic.IsLiteral(f.Topic) {
		w.andIf(topicOfRow+" = ?", f.Topic)
	}
	if f.ErrorGroup != 0 {
		w.and("error_digest = ?", int64(f.ErrorGroup))
	}
	if f.MaybeSent != nil {
		w.and("maybe_sent = ?", *f.MaybeSent)
	}
	if !f.FinishedAfter.IsZero() {
		w.and("finished_at > ?", f.FinishedAfter)
	}
	if !f.FinishedBefore.IsZero() {
		w.and("finished_at < ?", f.FinishedBefore)
	}
	if f.IDs != nil {
		w.and("id "+v.conn.OneOf("?"), numbers(f.IDs))
	}
	if f.EventID != "" {
		ids, eventErr := v.idsOfEvent(delivery.EventDigest(f.EventID))
		err = eventErr
		w.and("id "+v.conn.OneOf("?"), numbers(ids))
	}
	if f.Key != "" {
		ids, keyErr := v.idsWithKey(f.Key)
		err = cmp.Or(err, keyErr)
		w.and("id "+v.conn.OneOf("?"), numbers(ids))
	}
	return w, err
}

// andState repeats the conditions of the partial indexes that have a state.
func (w *where) andState(state delivery.State) {
	if state == delivery.Dead {
		w.and(isDead)
	} else {
		w.andIf("state = ?", string(state))
	}
	if state != "" && state != delivery.Delivered {
		w.and("state <> 'delivered'")
	}
}

func (v *View) idsOfEvent(digest string) (ids []delivery.ID, err error) {
	found, err := v.eventsWithDigests([]string{digest})
	for _, e := range found {
		ids = e.DeliveryIDs()
	}
	return ids, err
}

func (v *View) idsWithKey(key string) ([]delivery.ID, error) {
	siblings, err := v.idsOfEvent(delivery.EventDigestIn(key))
	if err != nil {
		return nil, err
	}
	found, err := v.Deliveries(siblings...)
	return slices.DeleteFunc(siblings, func(id delivery.ID) bool { return found[id] == nil || !found[id].Had(key) }), err
}
