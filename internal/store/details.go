package store

import (
	"slices"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// An attempt's details are its texts and its span. The rules read only those of the last attempt, and a full history
// can have 500 KB of them, which each claim and settle would read and write. So earlier ones move to the table details.

// inlineDetails is how many bytes of them stay in the record, so that a few short errors cost no row.
const inlineDetails = 1024

const detailColumns = "error, reply, reason, parent_span, span"

func detailsOf(a *delivery.Attempt) [5]*string {
	return [...]*string{&a.Error, &a.Reply, &a.Reason, (*string)(&a.Span.Parent), (*string)(&a.Span.Own)}
}

func detailSize(attempts []delivery.Attempt) (bytes int) {
	for i := range attempts {
		for _, text := range detailsOf(&attempts[i]) {
			bytes += len(*text)
		}
	}
	return bytes
}

var intoDetails = dialect.Into("details", "delivery_id, attempt, "+detailColumns).OnConflict("delivery_id, attempt", replacing(detailColumns))

// moveDetails is for deliveries that are about to be written.
func moveDetails(c dialect.Conn, deliveries []*Delivery) error {
	var rows [][]any
	for _, d := range deliveries {
		earlier := d.History[:max(len(d.History)-1, 0)]
		if detailSize(earlier) <= inlineDetails {
			continue
		}
		rows = append(rows, takeDetails(d.ID, earlier)...)
		if len(d.History) < limit.History {
			continue
		}
		if err := c.Exec(`DELETE FROM details WHERE delivery_id = $1 AND attempt < $2`, int64(d.ID), earlier[0].Number); err != nil {
			return err
		}
	}
	return insertRows(c, intoDetails, rows)
}

func takeDetails(id delivery.ID, attempts []delivery.Attempt) (rows [][]any) {
	for i := range attempts {
		if detailSize(attempts[i:i+1]) == 0 {
			continue
		}
		row := []any{int64(id), attempts[i].Number}
		for _, text := range detailsOf(&attempts[i]) {
			row, *text = append(row, *text), ""
		}
		rows = append(rows, row)
	}
	return rows
}

// AddDetails completes the history of a delivery that is to be shown.
func (v *View) AddDetails(d *Delivery) error {
	return v.each(`SELECT attempt, `+detailColumns+` FROM details WHERE delivery_id = $1`, []any{int64(d.ID)}, func(scan dialect.Scanner) error {
		var found delivery.Attempt
		scan(&found.Number, &found.Error, &found.Reply, &found.Reason, (*string)(&found.Span.Parent), (*string)(&found.Span.Own))
		if i := slices.IndexFunc(d.History, func(a delivery.Attempt) bool { return a.Number == found.Number }); i >= 0 {
			a := &d.History[i]
			a.Error, a.Reply, a.Reason, a.Span = found.Error, found.Reply, found.Reason, found.Span
		}
		return nil
	})
}
