package proof

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/server"
	"github.com/reknock/reknock/internal/testkit/proof/disk"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func TestAFullDiskIsNamedAndGotOver(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) {
		var full atomic.Bool
		d := disk.New(t)
		d.Before = func(op disk.Op) error {
			if op == disk.Write && full.Load() {
				return syscall.ENOSPC
			}
			return nil
		}
		servertest.RunOn(t, d.Path, func(s *servertest.Server) {
			s.Options.Rig.SQLite.VFS = d.VFS
			s.Restart()
			throughAFullDisk(s, func() { full.Store(true) }, func() { full.Store(false) })
		})
	})
	t.Run("postgres", func(t *testing.T) {
		db := storetest.PostgreSQL.New(t)
		servertest.RunOn(t, db, func(s *servertest.Server) {
			throughAFullDisk(s, func() { failWrites(s, "disk_full") }, func() { storetest.Exec(s, db, `DROP FUNCTION fail CASCADE`) })
		})
	})
}

// failWrites has PostgreSQL raise one of its own conditions at each change of a live delivery.
func failWrites(s *servertest.Server, condition string) {
	storetest.Exec(s, s.Options.DB, `CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE `+condition+`; END';
		CREATE TRIGGER fail BEFORE INSERT OR UPDATE OR DELETE ON live FOR EACH ROW EXECUTE FUNCTION fail()`)
}

func throughAFullDisk(s *servertest.Server, fill, free func()) {
	const event = `{"id":"refused","queues":["q"],"payload":1}`
	s.Set(`{"name":"q","lease":"10s"}`)
	s.Fill("q", 2)
	running := s.Take("q")

	fill()
	for range 3 {
		refused := s.Post("event/publish", event)
		refused.Refused(client.CodeStoreUnavailable, "disk is full")
		s.Equal(refused.Header.Get("Retry-After"), "1")
		s.Settle("ack", running).Refused(client.CodeStoreUnavailable, "disk is full")
		s.Equal(s.Counts("q"), client.Counts{Pending: 1, Leased: 1})
		s.Get("event/get/refused").Refused(client.CodeNotFound)
		s.Do(http.MethodGet, "/metrics", servertest.Token, "").OK()
		time.Sleep(20 * time.Second)
	}

	free()
	s.Equal(s.Publish(event).Duplicate, false)
	s.Ack(running)
	s.Drain("q")
	s.Equal(s.Counts("q"), client.Counts{Delivered: 3})
	s.Equal(s.Outcomes(running.DeliveryID), []string{"delivered"})
}

// damage fills a store with so many MiB of payloads, stops its server, and overwrites a stretch in the middle of the file.
func damage(s *servertest.Server, size int) {
	s.Set(`{"name":"q"}`)
	for range size {
		s.Publish(fmt.Sprintf(`{"queues":["q"],"payload":%q}`, strings.Repeat("x", limit.Payload-2)))
	}
	s.Stop()
	file, err := os.OpenFile(s.Options.DB, os.O_WRONLY, 0)
	s.Check(err)
	defer file.Close()
	_, err = file.WriteAt([]byte(strings.Repeat("garbage!", 16<<10)), int64(size)<<19)
	s.Check(err)
}

func TestAServerDoesNotStartOnASmallStoreThatIsDamaged(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		damage(s, 2)
		_, err := server.Open(s.Context(), s.Options)
		s.Contains(fmt.Sprint(err), s.Options.DB, "damaged", "reknock restore")
	})
}

func TestAServerStopsWhenItComesUponDamage(t *testing.T) {
	stopsAt := func(s *servertest.Server, route, body string) {
		answer := s.Post(route, body)
		for tries := 0; answer.Status == http.StatusOK && tries < 100; tries++ {
			answer = s.Post(route, body)
		}
		answer.Refused(client.CodeStoreUnavailable)
		s.Contains(fmt.Sprint(s.Failure()), "damaged", "reknock check", "reknock restore")
	}
	t.Run("sqlite", func(t *testing.T) {
		servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
			damage(s, 34) // too large to be checked at the start
			s.Start()
			stopsAt(s, "queue/consume", `{"queue":"q"}`)
		})
	})
	t.Run("postgres", func(t *testing.T) {
		servertest.RunOn(t, storetest.PostgreSQL.New(t), func(s *servertest.Server) {
			s.Set(`{"name":"q"}`)
			failWrites(s, "data_corrupted")
			stopsAt(s, "event/publish", `{"queues":["q"],"payload":1}`)
		})
	})
}
