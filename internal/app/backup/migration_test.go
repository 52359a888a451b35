package backup_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"syscall"
	"testing"

	"github.com/reknock/reknock/internal/app/backup"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/store/sqlite"
	"github.com/reknock/reknock/internal/testkit/manual"
	"github.com/reknock/reknock/internal/testkit/proof/disk"
	"github.com/reknock/reknock/internal/testkit/storetest"
	"github.com/reknock/reknock/internal/testkit/storetest/dump"
)

const versionOne = "internal/app/backup/testdata/v1/"

func opens(t *testing.T, o store.Options) error {
	s, err := store.Open(t.Context(), o)
	if err != nil {
		return err
	}
	return s.Close()
}

// From some write on, each fails: that is a full disk, and leaves the file as a kill at that moment would.
func TestAMigrationThatEndsAtAnyWriteLeavesVersionOneOrTwoWhole(t *testing.T) {
	failures := 0
	for at := 0; ; at += 7 {
		d := disk.New(t)
		dump.Load(t, d.Path, manual.Read(t, versionOne+"sqlite.sql"))
		before, ops := dump.Of(t, d.Path), 0
		d.Before = func(disk.Op) error {
			if ops++; ops > at {
				return syscall.ENOSPC
			}
			return nil
		}
		if opens(t, store.Options{Location: d.Path, Rig: store.Rig{SQLite: sqlite.Tuning{VFS: d.VFS}}}) == nil {
			break
		}
		after := dump.Of(t, d.Path)
		if after == before {
			failures++
		} else if report, err := backup.Check(t.Context(), d.Path, quiet); !strings.Contains(after.Rows, "reknock VALUES (2)") || len(report.Flaws) > 0 || err != nil {
			t.Fatalf("after a failure at write %d it is neither: %+v (%v)", at, report, err)
		}
	}
	if failures < 10 {
		t.Errorf("only %d migrations were cut short", failures)
	}
}

func TestAMigrationThatFailsLateLeavesVersionOneOnPostgreSQL(t *testing.T) {
	db := storetest.PostgreSQL.New(t)
	dump.Load(t, db, manual.Read(t, versionOne+"postgres.sql")+`CREATE VIEW theirs AS SELECT id FROM finished;`) // which keeps the old table from being dropped
	before := dump.Of(t, db)
	var log bytes.Buffer
	err := opens(t, store.Options{Location: db, Log: slog.New(slog.NewTextHandler(&log, nil))})
	if !strings.Contains(fmt.Sprint(err), "depend") || !strings.Contains(log.String(), "msg=migrating table=finished done=0 rows=") || dump.Of(t, db) != before {
		t.Errorf("it failed with %v, and logged:\n%s", err, &log)
	}
}

func TestAStoreOfVersionOneIsCheckedAsItIs(t *testing.T) {
	for _, kind := range dialects {
		db := kind.New(t)
		dump.Load(t, db, manual.Read(t, versionOne+kind.Name+".sql")+`UPDATE live SET history = 'x' WHERE state = 'leased';`)
		before := dump.Of(t, db)
		report, err := backup.Check(t.Context(), db, quiet)
		if err != nil || len(report.Flaws) != 1 || report.Flaws[0].Rule != "a history can be read" || dump.Of(t, db) != before {
			t.Errorf("%s: %+v (%v)", kind.Name, report, err)
		}
	}
}

// These are statements of version 1, one of which is in each of its writes that could do harm.
func TestANodeOfVersionOneCannotWriteAfterTheMigration(t *testing.T) {
	db := storetest.PostgreSQL.New(t)
	dump.Load(t, db, manual.Read(t, versionOne+"postgres.sql"))
	statements := []string{
		`SELECT event_seq FROM live`,
		`SELECT event_seq FROM finished`,
		`INSERT INTO events (seq, id, topic, entity, named, fan_out, published_at, payload, digest, last_id, trace, attributes)
			VALUES (99, 'e', 't', '', false, '[]', now(), '1', 'd', 99, '', '')`,
		`INSERT INTO queues (name, settings, paused, gone, managed, pushes, provider) VALUES ('sms', '{}', true, false, false, false, 'p') ON CONFLICT DO NOTHING`,
		`INSERT INTO schedules (name, settings, paused, managed, skipped, problem, payload) VALUES ('yearly', '{}', true, false, 0, '', '1') ON CONFLICT DO NOTHING`,
	}
	mustFail := func(statement string) string {
		return `DO $$BEGIN BEGIN EXECUTE $s$` + statement + `$s$; EXCEPTION WHEN undefined_column OR not_null_violation THEN RETURN; END;
			RAISE 'it works'; END$$;`
	}
	dump.Load(t, db, strings.Join(statements, ";")+`; DELETE FROM events WHERE seq = 99;`)
	if err := opens(t, store.Options{Location: db}); err != nil {
		t.Fatal(err)
	}
	for _, statement := range statements {
		dump.Load(t, db, mustFail(statement))
	}
}
