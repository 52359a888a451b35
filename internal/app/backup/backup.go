// Package backup is the use case of keeping a store: it copies one, exports and imports it, and checks it.
// All of that works on the database itself, so it needs no server, and all that only reads may run beside one.
package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/store/sqlite"
)

// Progress is told how far a stage has come, very often.
type Progress func(stage string, done, total int)

func (p Progress) of(stage string) func(done, total int) {
	return func(done, total int) { p(stage, done, total) }
}

// Report is what a store holds, and what is wrong with it.
type Report struct {
	DB    string       `json:"db"`
	Rows  int          `json:"rows"`
	Flaws []store.Flaw `json:"flaws"`
	Doubt *Doubt       `json:"doubt,omitzero"` // after a restore
}

// Check holds a store to its invariants.
func Check(ctx context.Context, db string, progress Progress) (report Report, err error) {
	err = store.Inspect(ctx, db, func(s *store.Snapshot) (err error) {
		report, err = check(ctx, s, progress)
		return err
	})
	return report, err
}

func check(ctx context.Context, s *store.Snapshot, progress Progress) (Report, error) {
	flaws, err := s.Check(ctx, progress.of("checking"))
	if err != nil {
		return Report{}, err
	}
	extent, err := s.Extent()
	if len(flaws) > 0 && errors.Is(err, store.ErrDamaged) {
		err = nil
	}
	return Report{DB: s.Name, Rows: extent.Rows, Flaws: append([]store.Flaw{}, flaws...)}, err
}

// Backup copies a store of either kind into an SQLite file, and checks the copy.
// One with flaws is better than none, but must not pass for a good one or replace it, so it gets another name.
func Backup(ctx context.Context, db string, to File, progress Progress) (report Report, err error) {
	file, err := to.begin(db)
	if err != nil {
		return report, err
	}
	defer file.discard()
	if err = copyTo(ctx, db, file.Name(), progress); errors.Is(err, store.ErrFull) {
		return report, fmt.Errorf("the disk has no room for %s", to.Path)
	} else if err != nil {
		return report, err
	}
	if report, err = Check(ctx, file.Name(), progress); err != nil {
		return report, err
	}
	report.DB = to.Path
	if len(report.Flaws) > 0 {
		file.to = File{Path: file.to.Path + ".damaged", Replace: true}
		report.DB = file.to.Path
	}
	return report, file.keep()
}

func copyTo(ctx context.Context, db, path string, progress Progress) error {
	err := store.Inspect(ctx, db, func(s *store.Snapshot) error {
		if err := s.CopyPages(path, progress.of("copying")); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		return store.Load(ctx, path, func(l *store.Loader) error { return s.CopyTo(l, progress.of("copying")) })
	})
	if err != nil {
		return err
	}
	return sqlite.Seal(path)
}

// Destination is an empty store of either kind.
type Destination struct {
	DB string
	// AllowFlaws has it filled even with what breaks an invariant.
	AllowFlaws bool
}

// ErrFlawed says that a Destination was left empty for the flaws in the Report.
var ErrFlawed = errors.New("it breaks invariants")

// approve checks what has been loaded, and returns ErrFlawed if it is not to be kept.
func (d Destination) approve(ctx context.Context, l *store.Loader, progress Progress) (Report, error) {
	report, err := check(ctx, l.Snapshot, progress)
	if err == nil && len(report.Flaws) > 0 && !d.AllowFlaws {
		return report, ErrFlawed
	}
	return report, err
}
