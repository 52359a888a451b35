package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/redrive"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/store/sqlite"
)

// Doubt counts the deliveries that may have run since a backup was made.
type Doubt struct {
	MaybeSent int `json:"maybe_sent"`
	Held      int `json:"held"` // those of them that on_unknown: hold has sent to the DLQ
}

// Restore fills a store from a backup, in whole or not at all. Whatever may have run since the backup is put in doubt.
func Restore(ctx context.Context, path string, to Destination, progress Progress) (report Report, err error) {
	if isExport(path) {
		return report, fmt.Errorf("%s is an export, and no backup; use reknock import", path)
	}
	err = store.Inspect(ctx, path, func(from *store.Snapshot) (err error) {
		if report, err = restorePages(ctx, from, to, progress); errors.Is(err, errors.ErrUnsupported) {
			report, err = restoreRows(ctx, from, to, progress)
		}
		return err
	})
	if errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrMisfit) {
		err = fmt.Errorf("nothing was restored, since %s is damaged; use another backup (%w)", path, err)
	}
	return report, err
}

// restorePages makes a new SQLite file out of a sound backup of this version. For all else it returns errors.ErrUnsupported:
// a copy by rows migrates, builds the indexes anew, and says what is wrong with a destination.
func restorePages(ctx context.Context, from *store.Snapshot, to Destination, progress Progress) (none Report, _ error) {
	if _, err := os.Lstat(to.DB); err == nil || !from.Current() || !store.IsPath(to.DB) { // a link may lead to a file that is yet to be made
		return none, errors.ErrUnsupported
	}
	file, err := File{Path: to.DB}.begin(from.Name)
	if err != nil {
		return none, errors.ErrUnsupported
	}
	defer file.discard()
	if err := from.CopyPages(file.Name(), progress.of("copying")); err != nil {
		return none, err
	}
	report, err := Check(ctx, file.Name(), progress)
	if err != nil || len(report.Flaws) > 0 {
		return none, cmp.Or(ctx.Err(), errors.ErrUnsupported)
	}
	if err := sqlite.Unseal(file.Name()); err != nil {
		return none, err
	}
	err = store.Edit(ctx, file.Name(), func(e *store.Editor) (err error) {
		report.Doubt, err = admitDoubt(e, progress)
		return err
	})
	if err != nil {
		return none, err
	}
	// Only the file itself is kept, and closing it does not tell whether its log has been copied in. This does.
	if err := sqlite.Unseal(file.Name()); err != nil {
		return none, err
	}
	report.DB = to.DB
	return report, file.keep()
}

func restoreRows(ctx context.Context, from *store.Snapshot, to Destination, progress Progress) (report Report, err error) {
	err = store.Load(ctx, to.DB, func(l *store.Loader) (err error) {
		if err := from.CopyTo(l, progress.of("copying")); err != nil {
			return err
		}
		if report, err = to.approve(ctx, l, progress); err != nil {
			return err
		}
		report.Doubt, err = admitDoubt(l.Editor, progress)
		return err
	})
	return report, err
}

// RestoreInPlace is the last step of Restore, for a store that something else has set back in time, such as pg_restore.
func RestoreInPlace(ctx context.Context, db string, progress Progress) (report Report, err error) {
	err = store.Edit(ctx, db, func(e *store.Editor) error {
		extent, err := e.Extent()
		if err != nil {
			return err
		}
		report = Report{DB: e.Name, Rows: extent.Rows, Flaws: []store.Flaw{}}
		report.Doubt, err = admitDoubt(e, progress)
		return err
	})
	return report, err
}

func admitDoubt(e *store.Editor, progress Progress) (*Doubt, error) {
	// No store hands out a million ids a second. So the time in microseconds is above all that were
	// handed out since the backup, also by a store that was restored from it before.
	last, err := e.SkipIDs(e.At.UnixMicro())
	if err != nil {
		return nil, err
	}
	doubt := &Doubt{}
	err = e.EachUnsettled(last, publish.FollowUp, func(tx *store.Tx, batch []*store.Delivery) error {
		if len(batch) > 0 {
			progress("marking", int(batch[0].ID), int(last))
		}
		return doubt.mark(tx, batch)
	})
	if err != nil {
		return nil, err
	}
	return doubt, e.Write(nil, func(tx *store.Tx) error {
		detail := fmt.Sprintf("maybe sent: %d; held in the DLQ: %d", doubt.MaybeSent, doubt.Held)
		entry := store.AuditEntry{Actor: auth.Server.Name, Action: "restore", Reason: "the store was set back to a backup", Result: "restored", Detail: detail}
		return cmp.Or(tx.MarkSchedulesRestored(), stopHeldRedrives(tx), tx.Audit(entry))
	})
}

func (doubt *Doubt) mark(tx *store.Tx, batch []*store.Delivery) error {
	queues := catalog.In(&tx.View)
	var marked []*store.Delivery
	for _, d := range batch {
		q, err := queues.QueueOrDefault(d.Queue)
		if err != nil {
			return err
		}
		was := d.State
		if d.Restore(q.Policy(), tx.Now) {
			marked = append(marked, d)
		}
		if d.State != was {
			doubt.Held++
		}
	}
	doubt.MaybeSent += len(marked)
	return tx.Save(marked...)
}

// stopHeldRedrives keeps the redrives of queues with on_unknown: hold from releasing what they may have released before.
func stopHeldRedrives(tx *store.Tx) error {
	queues := catalog.In(&tx.View)
	for page := (store.Page{Limit: limit.Batch}); ; {
		found, err := tx.Redrives(store.RedriveFilter{}, page)
		for i := 0; i < len(found.Rows) && err == nil; i++ {
			err = stopIfHeld(tx, queues, &found.Rows[i])
		}
		if err != nil || found.Next == "" {
			return err
		}
		page.Cursor = found.Next
	}
}

func stopIfHeld(tx *store.Tx, queues *catalog.Lookup, r *store.Redrive) error {
	own, err := queues.QueuesOrDefaults(r.Queues())
	if err != nil || !r.Timed() || !slices.ContainsFunc(own, func(q *catalog.Queue) bool { return q.Policy().HoldUnknown }) {
		return err
	}
	if _, err := r.Stop(redrive.Restored); err != nil {
		return err
	}
	return tx.SaveRedrive(r)
}
