package backup_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/backup"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// restored backs the server's store up as it is, runs meanwhile, and moves the server to a restore of that backup.
func restored(s *servertest.Server, to string, meanwhile func()) backup.Report {
	s.Helper()
	path := filepath.Join(s.TempDir(), "100% a copy.db")
	report, err := backup.Backup(s.Context(), s.Options.DB, backup.File{Path: path}, quiet)
	s.Check(err)
	s.Equal(len(report.Flaws), 0)
	meanwhile()
	s.Stop()
	report, err = backup.Restore(s.Context(), path, backup.Destination{DB: to}, quiet)
	s.Check(err)
	files, err := os.ReadDir(filepath.Dir(path))
	s.Check(err)
	info, err := os.Stat(path)
	s.Check(err)
	s.Equal([]any{len(files), info.Mode().Perm()}, []any{1, os.FileMode(0o600)})
	s.Options.DB = to
	return report
}

func TestWorkGoesOnInACopyOnAnotherKindOfStore(t *testing.T) {
	for way, story := range map[string]func(*servertest.Server, string){"export": moveAndGoOn, "backup": restoreAndGoOn} {
		for i, from := range storetest.Kinds {
			to := storetest.Kinds[(i+1)%len(storetest.Kinds)]
			t.Run(way+"/"+from.Name+"/"+to.Name, func(t *testing.T) {
				t.Parallel()
				target := to.New(t)
				servertest.RunOn(t, from.New(t), func(s *servertest.Server) { story(s, target) })
			})
		}
	}
}

// doubts matches all that a restore may change in the export of a furnished store.
var doubts = regexp.MustCompile(`(?m)^\{"format".*\n|^.*"action":"restore".*\n|"(maybe_sent|restored|restored_at)":[^,}]*`)

func restoreAndGoOn(s *servertest.Server, target string) {
	lease, token := furnish(s)
	export := exported(s, s.Options.DB)
	restored(s, target, func() {})
	s.Equal(doubts.ReplaceAllString(content(exported(s, target)), ""), doubts.ReplaceAllString(content(export), ""))
	s.Start()
	goOn(s, lease, token)
}

var lists = []string{"queue/list", "provider/list", "schedule/list", "token/list", "delivery/list", "redrive/list", "audit/list", "alert/list", "tenant/list"}

func moveAndGoOn(s *servertest.Server, target string) {
	lease, token := furnish(s)
	answers := func() (all []string) {
		for _, route := range lists {
			all = append(all, s.Get(route).OK().Body)
		}
		return all
	}
	before, export := answers(), exported(s, s.Options.DB)
	for _, table := range store.Tables {
		s.Contains(export, `{"table":"`+table.Name+`"`)
	}
	_, err := imported(s, export, backup.Destination{DB: target})
	s.Check(err)
	s.Equal(content(exported(s, target)), content(export))
	s.Stop()
	s.Options.DB = target
	s.Start()
	s.Equal(answers(), before)
	goOn(s, lease, token)
}

// goOn finishes the work of a furnished store.
func goOn(s *servertest.Server, lease client.Lease, token string) {
	s.Equal(s.Publish(`{"id":"first","topic":"t.a","payload":1}`).Duplicate, true)
	s.Publish(`{"id":"third","topic":"t.a","order_key":"k","payload":3}`)
	s.Equal(len(s.Due("sms")), 0)
	s.With(token).Ack(lease)
	for _, payload := range []string{oddPayload, "3"} {
		lease = s.Take("sms")
		s.Equal(string(lease.Payload), payload)
		s.Ack(lease)
	}
	s.Post("redrive/apply/plan", `{"reason":"after the move"}`).OK()
	s.Equal(len(s.Due("sms")), 2)
	s.Equal(s.Audit(client.AuditFilter{})[0].Reason, "after the move")
	report, err := backup.Check(s.Context(), s.Options.DB, quiet)
	s.Check(err)
	s.Equal(report.Flaws, []store.Flaw{})
}

// keepBusy publishes and acks, and tells whoever listens after each round.
func keepBusy(ctx context.Context, c *client.Client, acked chan<- struct{}) {
	for n := 0; ctx.Err() == nil; n++ {
		_, _ = c.Publish(ctx, client.Event{ID: fmt.Sprint(n), Queues: []string{"q"}, Payload: []byte("1")})
		if leases, _ := c.Consume(ctx, client.ConsumeRequest{Queue: "q"}); len(leases) > 0 {
			_, _ = c.Settle(ctx, client.Ack{Receipt: leases[0].Receipt})
		}
		select {
		case acked <- struct{}{}:
		default:
		}
	}
}

func TestABackupUnderLoadIsOfOneMoment(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Fill("q", 1000)
		ctx, stop := context.WithCancel(s.Context())
		var load sync.WaitGroup
		acked := make(chan struct{})
		load.Go(func() { keepBusy(ctx, s.Client, acked) })
		defer load.Wait()
		defer stop()

		waits := 0
		report, err := backup.Backup(ctx, s.Options.DB, backup.File{Path: filepath.Join(s.TempDir(), "copy")}, func(stage string, done, total int) {
			if stage == "copying" && (done%500 == 0 || done == total) { // the server commits in the middle of it
				select {
				case <-acked:
					waits++
				case <-time.After(time.Minute):
				}
			}
		})
		s.Check(err)
		if len(report.Flaws) > 0 || report.Rows < 2000 || waits == 0 {
			s.Errorf("with %d commits meanwhile: %+v", waits, report)
		}
	})
}

func TestNothingIsOverwrittenByMistake(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		dir := s.TempDir()
		path := filepath.Join(dir, "copy")
		refused := func(err error, words string) {
			s.Helper()
			s.Contains(fmt.Sprint(err), words)
		}
		back := func(db string, to backup.File) error {
			_, err := backup.Backup(s.Context(), db, to, quiet)
			return err
		}
		s.Check(back(s.Options.DB, backup.File{Path: path}))
		refused(back(s.Options.DB, backup.File{Path: path}), "exists")
		s.Check(back(s.Options.DB, backup.File{Path: path, Replace: true}))
		refused(back(path, backup.File{Path: path, Replace: true}), "is a store")
		refused(back(path, backup.File{Path: s.Options.DB, Replace: true}), "is a store")
		refused(back(path, backup.File{Path: dir, Replace: true}), "not a file")
		refused(back(filepath.Join(dir, "missing"), backup.File{Path: path, Replace: true}), "no such file")

		_, err := backup.Restore(s.Context(), path, backup.Destination{DB: s.Options.DB}, quiet)
		refused(err, "is not empty")
		s.Stop()
		refused(back(path, backup.File{Path: s.Options.DB, Replace: true}), "is a store")
		_, err = backup.Restore(s.Context(), s.Options.DB, backup.Destination{DB: path}, quiet)
		refused(err, "is not empty")
		files, _ := os.ReadDir(dir)
		s.Equal(len(files), 1)
	})
}

func TestARestoreLeavesAloneWhatAServerHasOrHadInUse(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		path, moved := filepath.Join(s.TempDir(), "copy"), filepath.Join(s.TempDir(), "moved")
		_, err := backup.Backup(s.Context(), s.Options.DB, backup.File{Path: path}, quiet)
		s.Check(err)
		_, err = backup.Restore(s.Context(), path, backup.Destination{DB: s.Options.DB}, quiet)
		s.Contains(fmt.Sprint(err), "another Reknock server")

		s.Check(os.WriteFile(moved+"-wal", []byte("commits"), 0o600))
		_, err = backup.Restore(s.Context(), path, backup.Destination{DB: moved}, quiet)
		s.Contains(fmt.Sprint(err), "moved-wal holds the last commits")
	})
}

func TestABackupThatIsCutOffIsRefused(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		path, link := filepath.Join(s.TempDir(), "copy"), filepath.Join(s.TempDir(), "link")
		s.Check(errors.Join(os.WriteFile(path, nil, 0o600), os.Symlink(path, link)))
		_, err := backup.Backup(s.Context(), s.Options.DB, backup.File{Path: link, Replace: true}, quiet)
		s.Check(err)
		whole, err := os.Stat(path)
		s.Check(err)
		for _, missing := range []int64{1, 300, 4096, whole.Size() - 100} {
			s.Check(os.Truncate(path, whole.Size()-missing))
			_, err = backup.Restore(s.Context(), path, backup.Destination{DB: storetest.SQLite.New(t)}, quiet)
			s.Contains(fmt.Sprint(err), "is cut off")
		}
	})
}

func TestOnlyAStoreIsRead(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db string) {
		for range 2 { // the first would have made it one
			_, err := backup.Check(t.Context(), db, quiet)
			if text := fmt.Sprint(err); !strings.Contains(text, "no such file") && !strings.Contains(text, "holds no Reknock store") {
				t.Error(err)
			}
		}
	})
}
