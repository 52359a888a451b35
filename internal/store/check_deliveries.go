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
	payloadSize                        int // of its event, or -1 if there is none
	hasCorrection, hasResult, hasQueue bool
	line                               string
	behindAnother                      bool
}

const surroundingColumns = `coalesce((SELECT octet_length(payload) FROM events e WHERE seq = d.event_row AND e.id = d.event_id AND d.id BETWEEN seq AND last_id), -1),
	EXISTS (SELECT 1 FROM corrections WHERE delivery_id = d.id), EXISTS (SELECT 1 FROM results WHERE delivery_id = d.id),
	EXISTS (SELECT 1 FROM queues WHERE name = d.queue),
	coalesce(l.line, ''), l.line IS NOT NULL AND EXISTS (SELECT 1 FROM lines WHERE line = l.line AND position < l.position)`

func (s *surroundings) fields() []any {
	return []any{&s.payloadSize, &s.hasCorrection, &s.hasResult, &s.hasQueue, &s.line, &s.behindAnother}
}

func (s *surroundings) flaws(d *Delivery) (rules []string) {
	require := func(holds bool, rule string) {
		if !holds {
			rules = append(rules, rule)
		}
	}
	unsettled := !d.State.Settled() && d.Noted != delivery.Cancelled
	require(s.payloadSize >= 0, "a delivery has its event")
	require(d.Erased || s.payloadSize != 0, "only an erase takes a payload")
	require(d.Corrected == s.hasCorrection, ruleOwnPayload)
	require(d.HasResult == s.hasResult, "a delivery has the result that its record tells of")
	require(s.hasQueue || !unsettled, "live and dead work has its queue")
	require(d.InLine() && s.line == lineOf(d) || !d.InLine() && s.line == "", ruleInLine)
	require(d.Blocked == s.behindAnother, "all of a line but its head is blocked")
	return rules
}

func (s *Snapshot) checkDeliveries(f *Flaws) error {
	found := counters[string]{}
	if err := cmp.Or(s.checkTable(f, live, found), s.checkTable(f, finished, found)); err != nil {
		return err
	}
	return s.checkCounts(f, found)
}

func (s *Snapshot) checkCounts(f *Flaws, found counters[string]) error {
	err := s.view.each(`SELECT queue, state, n FROM counts`, nil, func(scan dialect.Scanner) error {
		var c counter[string]
		var n int
		scan(&c.of, &c.state, &n)
		found[c] -= n
		return nil
	})
	if err != nil {
		return err
	}
	var wrong []string
	for c, difference := range found {
		if difference != 0 {
			wrong = append(wrong, c.of+" "+c.state)
		}
	}
	for _, example := range slices.Sorted(slices.Values(wrong)) {
		f.add("the counts are exact", example)
	}
	return nil
}

func (s *Snapshot) checkTable(f *Flaws, table *deliveryTable, found counters[string]) error {
	var around surroundings
	searched := table.appendSearchFields(nil, &row{Delivery: &Delivery{}})
	reader, derived := newDeliveryReader(append(around.fields(), searched...)...), make([]any, 0, len(searched))
	sql := `SELECT ` + deliveryColumns + `, ` + surroundingColumns + `, ` + table.searchColumns + ` FROM ` + table.name + ` d LEFT JOIN lines l ON delivery_id = d.id`
	return s.view.each(sql, nil, func(scan dialect.Scanner) error {
		d, err := reader.read(scan)
		found[counter[string]{d.Queue, string(d.State)}]++
		if err != nil {
			f.add("a history can be read", d.ID.String())
			return nil
		}
		for _, rule := range append(d.Flaws(), around.flaws(d)...) {
			f.add(rule, d.ID.String())
		}
		if !slices.EqualFunc(searched, table.appendSearchFields(derived, &row{Delivery: d}), sameValue) {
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
