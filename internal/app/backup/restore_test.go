package backup_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/backup"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// eachTarget runs a story on SQLite, with a store of each kind to restore to. That must pass its check afterwards.
func eachTarget(t *testing.T, story func(s *servertest.Server, target string)) {
	storetest.Each(t, func(t *testing.T, target string) {
		servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
			story(s, target)
			report, err := backup.Check(s.Context(), target, quiet)
			s.Check(err)
			s.Equal(report.Flaws, []store.Flaw{})
		})
	})
}

// inEveryState gives queue q a delivery for each way in which one can stand, under a name for that.
func inEveryState(s *servertest.Server) map[string]string {
	ids := map[string]string{}
	for _, name := range []string{"delivered", "dead", "retrying", "leased", "paused", "pending"} {
		ids[name] = s.Fill("q", 1)[0]
	}
	s.Ack(s.Take("q"))
	s.Nack(s.Take("q"), `"kind":"permanent"`)
	s.Nack(s.Take("q"))
	s.Take("q")
	s.Act("pause", ids["paused"]).OK()
	for name, delay := range map[string]string{"due since": "30s", "far off": "7d"} {
		ids[name] = s.Publish(`{"queues":["q"],"payload":1,"delay":"` + delay + `"}`).Deliveries[0].ID
	}
	return ids
}

func standings(s *servertest.Server, ids map[string]string) map[string]string {
	found := map[string]string{}
	for name, id := range ids {
		d := s.Delivery(id)
		if found[name] = string(d.State); d.MaybeSent && d.Restored {
			found[name] += "?"
		}
		if d.DeadReason == "outcome_unknown" {
			found[name] += " " + d.Class
		}
	}
	return found
}

func TestWhateverMayHaveRunSinceABackupIsInDoubt(t *testing.T) {
	eachTarget(t, func(s *servertest.Server, target string) {
		s.Set(`{"name":"q"}`)
		ids := inEveryState(s)
		report := restored(s, target, func() { time.Sleep(time.Minute); s.Drain("q") })
		s.Start()
		s.Equal(*report.Doubt, backup.Doubt{MaybeSent: 6})
		s.Equal(standings(s, ids), map[string]string{
			"delivered": "delivered", "far off": "pending",
			"dead": "dead?", "retrying": "retrying?", "leased": "leased?", "paused": "paused?", "pending": "pending?", "due since": "pending?",
		})
		s.Equal(s.Take("q").MaybeSent, true)
		s.Contains(s.Audit(client.AuditFilter{Action: "restore"})[0].Detail, "maybe sent: 6")
	})
}

func TestARestoreByPagesGivesWhatOneByRowsDoes(t *testing.T) {
	absent, empty := filepath.Join(t.TempDir(), "new.db"), filepath.Join(t.TempDir(), "empty.db")
	servertest.RunOn(t, empty, func(*servertest.Server) {})
	link, linked := filepath.Join(t.TempDir(), "link.db"), filepath.Join(t.TempDir(), "linked.db")
	var exports []string
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		inEveryState(s)
		file := backup.File{Path: filepath.Join(t.TempDir(), "backup.db")}
		_, err := backup.Backup(s.Context(), s.Options.DB, file, quiet)
		s.Check(err)
		s.Check(os.Symlink(linked, link))
		for _, target := range []string{absent, empty, link} {
			var export strings.Builder
			report, restoreErr := backup.Restore(s.Context(), file.Path, backup.Destination{DB: target}, quiet)
			_, exportErr := backup.Export(s.Context(), target, &export, quiet)
			s.Check(errors.Join(restoreErr, exportErr))
			s.Equal(report.DB, target)
			exports = append(exports, export.String())
		}
		s.Equal(exports[1:], []string{exports[0], exports[0]})
		beside, _ := filepath.Glob(absent + "*")
		s.Equal(beside, []string{absent}) // a restore by rows leaves the store's lock file
		_, err = os.Stat(linked)
		s.Check(err)
	})
}

func TestAQueueThatHoldsSendsNothingAgainAfterARestore(t *testing.T) {
	eachTarget(t, func(s *servertest.Server, target string) {
		s.Set(`{"name":"q","on_unknown":"hold","auto_redrive":{"classes":["error","restored","lease_expired"]}}`)
		s.Set(`{"name":"deaths","topics":["reknock.delivery.dead"]}`)
		ids := inEveryState(s)
		report := restored(s, target, func() { time.Sleep(time.Minute) })
		s.Start()
		time.Sleep(time.Hour)
		s.Equal(*report.Doubt, backup.Doubt{MaybeSent: 7, Held: 4}) // with the notice of the first death
		s.Equal(standings(s, ids), map[string]string{
			"delivered": "delivered", "far off": "pending", "dead": "dead?", "leased": "dead? lease_expired",
			"retrying": "dead? restored", "paused": "dead? restored", "pending": "dead? restored", "due since": "dead? restored",
		})
		s.Equal([]int{len(s.Due("q")), s.Counts("deaths").Pending}, []int{0, 6})

		s.Act("resolve", ids["pending"]).OK()
		s.Equal(s.Redrive("q", `"class":"restored","limit":9`).Released, 3)
		s.Drain("q")
		s.Equal(s.Counts("q"), client.Counts{Pending: 1, Dead: 2, Delivered: 5})
	})
}

func TestALineThatIsLongerThanABatchIsHeldWhole(t *testing.T) {
	for _, head := range []string{"continue", "hold"} {
		t.Run(head, func(t *testing.T) {
			eachTarget(t, func(s *servertest.Server, target string) {
				s.Set(`{"name":"q","on_unknown":"hold","on_dead_head":"` + head + `"}`)
				inLine := []client.Event{{Queues: []string{"q"}, OrderKey: "k", Payload: []byte("1")}}
				first := s.Publish(`{"queues":["q"],"order_key":"k","payload":1}`).Deliveries[0].ID
				_, err := s.Client.PublishBatch(s.Context(), slices.Repeat(inLine, limit.Batch))
				s.Check(err)
				s.Publish(`{"queues":["q"],"order_key":"k","payload":1,"delay":"1h"}`)
				restored(s, target, func() {})
				s.Start()
				s.Equal(s.Counts("q"), client.Counts{Pending: 1, Dead: limit.Batch + 1})
				s.Equal(s.Delivery(first).Class, "restored")
			})
		})
	}
}

func TestWhatARestoreHoldsKeepsItsPlaceInLine(t *testing.T) {
	eachTarget(t, func(s *servertest.Server, target string) {
		s.Set(`{"name":"q","on_unknown":"hold","on_dead_head":"hold"}`)
		var ids []string
		join := func() { ids = append(ids, s.Publish(`{"queues":["q"],"order_key":"k","payload":1}`).Deliveries[0].ID) }
		for range 5 {
			join()
		}
		restored(s, target, func() {})
		s.Start()
		join()
		s.Act("replay", ids[3]).OK()
		s.Act("resolve", ids[0]).OK()
		s.Act("resolve", ids[2]).OK()
		s.Equal(len(s.Due("q")), 0)
		s.Redrive("q", `"limit":9`)
		for _, next := range []int{1, 3, 4, 5} {
			due := s.Due("q")
			s.Equal([]any{len(due), due[0].DeliveryID}, []any{1, ids[next]})
			s.Ack(due[0])
		}
	})
}

func TestARedriveOfAQueueThatHoldsStopsAtARestore(t *testing.T) {
	eachTarget(t, func(s *servertest.Server, target string) {
		for queue, onUnknown := range map[string]string{"q": "hold", "other": "retry"} {
			s.Set(`{"name":"` + queue + `","on_unknown":"` + onUnknown + `"}`)
			s.Fill(queue, 3)
			s.Kill(queue, "bug")
			s.Redrive(queue, `"id":"`+queue+`","limit":3,"rate":"1/m"`)
		}
		restored(s, target, func() {})
		s.Start()
		time.Sleep(5 * time.Minute)
		s.Equal([]int{len(s.Due("q")), len(s.Due("other"))}, []int{0, 3})
		s.Equal(servertest.As[client.Redrive](s.Get("redrive/get/q")).StopCause, client.StoppedByRestore)
	})
}

func TestAnEffectOfARestoredDeliveryIsUnknown(t *testing.T) {
	eachTarget(t, func(s *servertest.Server, target string) {
		begin := func(key string) string {
			return servertest.As[client.Effect](s.Post("once/begin", fmt.Sprintf(`{"key":%q,"receipt":%q}`, key, s.Take("q").Receipt))).State
		}
		s.Set(`{"name":"q"}`)
		s.Fill("q", 1)
		restored(s, target, func() { s.Equal(begin("refund"), client.EffectFresh) })
		s.Start()
		s.Fill("q", 1)
		s.Equal([]string{begin("refund"), begin("another")}, []string{client.EffectUnknown, client.EffectFresh})
	})
}

func TestTicksSinceABackupAreInDoubt(t *testing.T) {
	eachTarget(t, func(s *servertest.Server, target string) {
		s.Set(`{"name":"q"}`)
		s.Set(`{"name":"held","on_unknown":"hold"}`)
		s.Post("schedule/set", `{"name":"s","cron":"* * * * *","queues":["q","held"],"missed":"all"}`).OK()
		restored(s, target, func() { time.Sleep(150 * time.Second) })
		s.Start()
		time.Sleep(time.Minute)
		synctest.Wait()
		var doubts []bool
		for _, lease := range s.Due("q") {
			doubts = append(doubts, lease.MaybeSent)
		}
		s.Equal([]any{doubts, s.Counts("held")}, []any{[]bool{true, true, false}, client.Counts{Dead: 2, Pending: 1}})
	})
}

func TestNoIDIsHandedOutTwiceHoweverOftenABackupIsRestored(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		path := filepath.Join(s.TempDir(), "copy")
		_, err := backup.Backup(s.Context(), s.Options.DB, backup.File{Path: path}, quiet)
		s.Check(err)
		ids := s.Fill("q", 100)
		for range 2 {
			s.Stop()
			time.Sleep(time.Second)
			s.Options.DB = storetest.SQLite.New(s.T)
			_, err = backup.Restore(s.Context(), path, backup.Destination{DB: s.Options.DB}, quiet)
			s.Check(err)
			s.Start()
			ids = append(ids, s.Fill("q", 100)...)
		}
		s.Equal(len(slices.Compact(slices.Sorted(slices.Values(ids)))), 300)
	})
}

func TestAStoreThatWasSetBackByOtherMeansIsRestoredInPlace(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Fill("q", 1)
		s.Stop()
		_, err := backup.RestoreInPlace(s.Context(), s.Options.DB, quiet)
		s.Check(err)
		s.Start()
		s.Equal(s.Take("q").MaybeSent, true)
		s.Equal(s.Fill("q", 1)[0], fmt.Sprint("dlv_", time.Now().UnixMicro()+1))
	})
}
