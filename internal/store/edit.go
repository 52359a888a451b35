package store

import (
	"cmp"
	"context"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
	"github.com/reknock/reknock/internal/store/sqlite"
)

// Editor changes a whole store in one transaction. No server may be using it.
type Editor struct{ *Snapshot }

// Edit has fn change a store that exists. If fn fails, no row has changed.
func Edit(ctx context.Context, location string, fn func(*Editor) error) error {
	if err := Inspect(ctx, location, func(*Snapshot) error { return nil }); err != nil { // or it would be created
		return err
	}
	return edit(ctx, location, fn)
}

func edit(ctx context.Context, location string, fn func(*Editor) error) error {
	return withWhole(ctx, Options{Location: location, Rig: Rig{SQLite: sqlite.Tuning{Pragmas: sqlite.BulkPragmas}}}, dialect.WritingAlone, func(s *Snapshot) error {
		if err := fn(&Editor{s}); err != nil {
			return err
		}
		return s.view.conn.Commit()
	})
}

// Write runs fn as a server's write would, but commits nothing yet. It keeps nothing of fn in memory afterwards.
func (e *Editor) Write(followUp FollowUp, fn func(*Tx) error) error {
	tx := newTx(e.db, e.view.conn, true, followUp)
	tx.Now = e.At
	if err := fn(tx); err != nil {
		return err
	}
	return cmp.Or(tx.writeCounts(), tx.conn.Send())
}

// SkipIDs has all ids from now on be above last. It returns the highest that was handed out until now.
func (e *Editor) SkipIDs(last int64) (delivery.ID, error) {
	was, err := e.view.conn.LastID()
	return delivery.ID(was), cmp.Or(err, e.view.conn.SetLastID(max(was, last)))
}

// EachUnsettled gives fn the dead deliveries and then the live ones, up to an id, a batch per Write.
// It passes over those whose record cannot be read, which are for a check to name.
func (e *Editor) EachUnsettled(through delivery.ID, followUp FollowUp, fn func(*Tx, []*Delivery) error) (err error) {
	for _, from := range []string{`finished WHERE ` + isDead + ` AND state <> 'delivered' AND`, `live WHERE`} {
		for after := delivery.ID(0); after < through && err == nil; {
			err = e.Write(followUp, func(tx *Tx) error {
				batch, last, err := tx.readable(from+` id > $1 AND id <= $2 ORDER BY id LIMIT $3`, int64(after), int64(through), limit.Batch)
				if err != nil {
					return err
				}
				after = cmp.Or(last, through)
				return fn(tx, batch)
			})
		}
	}
	return err
}

// readable also returns the id of the last row, whether or not that could be read.
func (v *View) readable(from string, args ...any) (rows []*Delivery, last delivery.ID, err error) {
	reader := newDeliveryReader()
	err = v.each(selectFrom(from, deliveryColumns), args, func(scan dialect.Scanner) error {
		d, err := reader.read(scan)
		last = d.ID
		if err == nil {
			rows = append(rows, d)
		}
		return nil
	})
	return rows, last, err
}
