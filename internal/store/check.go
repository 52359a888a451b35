package store

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Flaw is an invariant that does not hold.
type Flaw struct {
	Rule     string   `json:"rule"`
	Count    int      `json:"count"`
	Examples []string `json:"examples"`
}

// Flaws is all that a check has found.
type Flaws []Flaw

func (f *Flaws) add(rule, example string) {
	i := slices.IndexFunc(*f, func(flaw Flaw) bool { return flaw.Rule == rule })
	if i < 0 {
		i, *f = len(*f), append(*f, Flaw{Rule: rule})
	}
	if flaw := &(*f)[i]; len(flaw.Examples) < 5 {
		flaw.Examples = append(flaw.Examples, example)
	}
	(*f)[i].Count++
}

const (
	everyDelivery = `(SELECT * FROM live UNION ALL SELECT * FROM finished) AS d`
	isLive        = `state IN ('pending', 'retrying', 'leased', 'paused')`
	isInLine      = `order_key <> '' AND (` + isLive + ` OR holds_key)`
	deliveryName  = `SELECT 'dlv_' || d.id FROM `
)

// noDelivery is the condition that neither table has one that meets another.
func noDelivery(condition string) string {
	return `NOT EXISTS (SELECT 1 FROM live d WHERE ` + condition + `) AND NOT EXISTS (SELECT 1 FROM finished d WHERE ` + condition + `)`
}

// invariants hold between rows after each commit. The query of each names the rows that break it.
var invariants = [][2]string{
	{"a delivery is in the one table for its state", deliveryName + `live d WHERE NOT ` + isLive + ` OR EXISTS (SELECT 1 FROM finished WHERE id = d.id)
		UNION ALL ` + deliveryName + `finished d WHERE ` + isLive},
	{"a delivery has its event", deliveryName + everyDelivery + ` WHERE NOT EXISTS (
		SELECT 1 FROM events e WHERE seq = d.event_seq AND e.id = d.event_id AND d.id BETWEEN seq AND last_id)`},
	{"an event is kept only with a delivery", `SELECT id FROM events e WHERE fan_out <> '[]' AND ` + noDelivery(`d.id BETWEEN e.seq AND e.last_id AND d.event_seq = e.seq`)},
	{"only an erase takes a payload", deliveryName + everyDelivery + ` JOIN events ON seq = event_seq WHERE octet_length(payload) = 0 AND NOT erased`},
	{"a corrected delivery, and no other, has a payload of its own", deliveryName + everyDelivery + ` WHERE corrected AND NOT EXISTS (SELECT 1 FROM corrections WHERE delivery_id = d.id)
		UNION ALL SELECT 'dlv_' || delivery_id FROM corrections c WHERE ` + noDelivery(`d.id = c.delivery_id AND corrected`)},
	{"live and dead work has its queue", deliveryName + everyDelivery + ` WHERE (` + isLive + ` OR ` + isDead + `) AND noted <> 'cancelled'
		AND NOT EXISTS (SELECT 1 FROM queues WHERE name = d.queue)`},
	{"the counts are exact", `SELECT queue || ' ' || state FROM (SELECT queue, state, n FROM counts
		UNION ALL SELECT queue, state, -count(*) FROM live GROUP BY queue, state
		UNION ALL SELECT queue, state, -count(*) FROM finished GROUP BY queue, state) AS c GROUP BY queue, state HAVING sum(n) <> 0`},
	{"work with an order key, and no other, is in its line", deliveryName + everyDelivery + ` WHERE ` + isInLine + ` AND NOT EXISTS (
		SELECT 1 FROM lines WHERE delivery_id = d.id AND line = d.queue || '/' || d.order_key)
		UNION ALL SELECT 'dlv_' || delivery_id FROM lines l WHERE ` + noDelivery(`d.id = l.delivery_id AND `+isInLine)},
	{"all of a line but its head is blocked", deliveryName + `(SELECT id, blocked FROM live UNION ALL SELECT id, blocked FROM finished WHERE holds_key) AS d
		LEFT JOIN lines l ON delivery_id = d.id
		WHERE blocked <> EXISTS (SELECT 1 FROM lines WHERE line = l.line AND position < l.position)`},
	{"an effect is kept with the deliveries that asked for it", `SELECT name FROM effects e WHERE NOT EXISTS (SELECT 1 FROM effect_uses WHERE name = e.name)
		UNION ALL SELECT name FROM effect_uses u WHERE NOT EXISTS (SELECT 1 FROM effects WHERE name = u.name) OR ` + noDelivery(`d.id = u.delivery_id`)},
	{"a subscription has its queue", `SELECT queue FROM subscriptions WHERE NOT EXISTS (SELECT 1 FROM queues WHERE name = queue)`},
	{"a redrive has what it is yet to release", `SELECT id FROM redrives WHERE state IN ('planned', 'running') AND released + skipped < selected
		AND NOT EXISTS (SELECT 1 FROM selections WHERE redrive_seq = seq AND part = (released + skipped) / ` + strconv.Itoa(partSize) + `)`},
}

// Check returns the invariants that a store breaks. progress is given the steps that are done, and how many there are.
func (s *Snapshot) Check(progress func(done, total int)) (flaws Flaws, err error) {
	steps := []func(*Flaws) error{s.checkPages, s.checkJSON, s.checkDeliveries, s.checkIDs}
	for _, invariant := range invariants {
		steps = append(steps, func(f *Flaws) error { return s.checkThat(f, invariant[0], invariant[1]) })
	}
	for i := 0; i < len(steps) && err == nil; i++ {
		progress(i, len(steps))
		err = steps[i](&flaws)
	}
	if errors.Is(err, ErrDamaged) {
		flaws.add("all of it can be read", err.Error())
		return flaws, nil
	}
	return flaws, err
}

func (s *Snapshot) checkThat(f *Flaws, rule, sql string, args ...any) error {
	return s.view.each(sql, args, func(scan dialect.Scanner) error {
		var example string
		scan(&example)
		f.add(rule, example)
		return nil
	})
}

func (s *Snapshot) checkPages(f *Flaws) error {
	findings, err := s.view.conn.Damage()
	for _, finding := range findings {
		f.add("pages and indexes are whole", finding)
	}
	return err
}

func (s *Snapshot) checkJSON(f *Flaws) error {
	return s.Rows(func(t *Table, row Row) error {
		for i, c := range t.Columns {
			if c.kind != "json" && c.kind != "bytes" {
				continue
			}
			if text := textOf(row[i]); len(text) > 0 && !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
				f.add(t.Name+"."+c.Name+" is JSON", fmt.Sprint(reflect.ValueOf(row[0]).Elem()))
			}
		}
		return nil
	})
}

func (s *Snapshot) checkDeliveries(f *Flaws) error {
	from := func(t *deliveryTable) string { return selectFrom(TableNamed(t.name).asOf(s.version), deliveryColumns) }
	return s.view.each(from(live)+" UNION ALL "+from(finished), nil, func(scan dialect.Scanner) error {
		var d Delivery
		if d.reader()(scan) != nil {
			f.add("a history can be read", d.ID.String())
			return nil
		}
		for _, rule := range d.Flaws() {
			f.add(rule, d.ID.String())
		}
		return nil
	})
}

func (s *Snapshot) checkIDs(f *Flaws) error {
	last, err := s.view.conn.LastID()
	if err == nil {
		err = s.checkThat(f, "no id will be handed out again", `SELECT id FROM events WHERE last_id > $1 UNION ALL SELECT id FROM redrives WHERE seq > $1`, last)
	}
	if err != nil {
		return err
	}
	return s.view.each(`SELECT id, digest FROM events`, nil, func(scan dialect.Scanner) error {
		var id, digest string
		if scan(&id, &digest); digest != delivery.EventDigest(id) {
			f.add("an event is found by its id", id)
		}
		return nil
	})
}
