package store

import (
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

const ruleChecksum = "a payload matches its checksum"

// checkColumns leaves deliveries to checkDeliveries.
func (s *Snapshot) checkColumns(f *Flaws) (err error) {
	var damagedEvents []string
	for i := 0; i < len(Tables) && err == nil; i++ {
		t := Tables[i]
		if deliveryTableOf(t) != nil {
			continue
		}
		row, id, digest := t.NewRow(), t.index("id"), t.index("digest")
		err = s.view.each(selectFrom(t.Name, t.columnsAsOf(Version)), nil, func(scan dialect.Scanner) error {
			scan(row...)
			if t.Name == "events" && *row[digest].(*string) != delivery.EventDigest(*row[id].(*string)) {
				f.add("an event is found by its id", *row[id].(*string))
			}
			switch damaged := t.damaged(row); {
			case damaged == "":
				checkJSON(f, t, row)
			case damaged == "metadata_checksum":
				f.add(ruleChecksum, "the headers of event "+*row[id].(*string))
			case t.Name == "events":
				damagedEvents = append(damagedEvents, *row[id].(*string))
			case t.Name == "schedules":
				f.add(ruleChecksum, "schedule "+*row[0].(*string))
			default:
				f.add(ruleChecksum, delivery.ID(*row[0].(*int64)).String())
			}
			return nil
		})
	}
	for i := 0; i < len(damagedEvents) && err == nil; i++ {
		err = s.checkDamagedEvent(f, damagedEvents[i])
	}
	return err
}

// damaged names the last column of a row whose checksum is wrong, or is "".
func (t *Table) damaged(row Row) (column string) {
	for _, g := range t.guards {
		if g.actual(row) != *g.stored(row) {
			column = t.Columns[g.checksum].Name
		}
	}
	return column
}

func checkJSON(f *Flaws, t *Table, row Row) {
	for i, c := range t.Columns {
		if c.kind != "json" && c.kind != "bytes" {
			continue
		}
		if text := textOf(row[i]); len(text) > 0 && !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
			f.add(t.Name+"."+c.Name+" is JSON", fmt.Sprint(reflect.ValueOf(row[0]).Elem()))
		}
	}
}

// checkDamagedEvent passes one whose payload a person has replaced wherever it is still needed. Each backup
// would otherwise count as damaged until retention removes the event.
func (s *Snapshot) checkDamagedEvent(f *Flaws, id string) error {
	e, err := s.view.Event(id)
	var deliveries map[delivery.ID]*Delivery
	if e != nil {
		deliveries, err = s.view.Deliveries(e.DeliveryIDs()...)
	}
	var corrected, needed bool
	for _, d := range deliveries {
		corrected = corrected || d.Corrected
		needed = needed || !d.Corrected && !d.State.Settled()
	}
	if needed || !corrected || err != nil {
		f.add(ruleChecksum, "event "+id)
	}
	return err
}
