package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

const (
	ruleOwnPayload = "a corrected delivery, and no other, has a payload of its own"
	ruleInLine     = "work with an order key, and no other, is in its line"
)

// surroundings is what other tables say of a delivery.
type surroundings struct {
	payloadGone, hasCorrection, hasResult, hasQueue bool
	line                                            string
	behindAnother                                   bool
}

const surroundingColumns = `EXISTS (SELECT 1 FROM events WHERE seq = d.event_row AND octet_length(payload) = 0),
	EXISTS (SELECT 1 FROM corrections WHERE delivery_id = d.id), EXISTS (SELECT 1 FROM results WHERE delivery_id = d.id),
	EXISTS (SELECT 1 FROM queues WHERE name = d.queue),
	coalesce(l.line, ''), l.line IS NOT NULL AND EXISTS (SELECT 1 FROM lines WHERE line = l.line AND position < l.position)`

func (s *surroundings) fields() []any {
	return []any{&s.payloadGone, &s.hasCorrection, &s.hasResult, &s.hasQueue, &s.line, &s.behindAnother}
}

func (s *surroundings) flaws(d *Delivery) (rules []string) {
	require := func(holds bool, rule string) {
		if !holds {
			rules = append(rules, rule)
		}
	}
	unsettled := !d.State.Settled() && d.Noted != delivery.Cancelled
	require(d.Erased || !s.payloadGone, "only an erase takes a payload")
	require(d.Corrected == s.hasCorrection, ruleOwnPayload)
	require(d.HasResult == s.hasResult, "a delivery has the result that its record tells of")
	require(s.hasQueue || !unsettled, "live and dead work has its queue")
	require(d.InLine() && s.line == lineOf(d) || !d.InLine() && s.line == "", ruleInLine)
	require(d.Blocked == s.behindAnother, "all of a line but its head is blocked")
	return rules
}

func (s *Snapshot) checkDeliveries(f *Flaws) error {
	return cmp.Or(s.checkTable(f, live), s.checkTable(f, finished))
}

func (s *Snapshot) checkTable(f *Flaws, table *deliveryTable) error {
	var around surroundings
	searched := table.appendSearchFields(nil, &row{Delivery: &Delivery{}})
	reader := newDeliveryReader(append(around.fields(), searched...)...)
	sql := `SELECT ` + deliveryColumns + `, ` + surroundingColumns + `, ` + table.searchColumns + ` FROM ` + table.name + ` d LEFT JOIN lines l ON delivery_id = d.id`
	return s.view.each(sql, nil, func(scan dialect.Scanner) error {
		d, err := reader.read(scan)
		if err != nil {
			f.add("a history can be read", d.ID.String())
			return nil
		}
		for _, rule := range append(d.Flaws(), around.flaws(d)...) {
			f.add(rule, d.ID.String())
		}
		if !slices.EqualFunc(searched, table.appendSearchFields(nil, &row{Delivery: d}), sameValue) {
			f.add("a delivery's columns agree with its record", d.ID.String())
		}
		return nil
	})
}

// sameValue compares times as they are stored.
func sameValue(a, b any) bool {
	if t, ok := a.(*time.Time); ok {
		return t.UnixMilli() == b.(*time.Time).UnixMilli()
	}
	return dialect.Same(a, b)
}
