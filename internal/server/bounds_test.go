package server_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/backup"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
	"github.com/reknock/reknock/internal/testkit/storetest/dump"
)

func exportOf(s *servertest.Server) string {
	var text strings.Builder
	_, err := backup.Export(s.Context(), s.Options.DB, &text, func(string, int, int) {})
	s.Check(err)
	return text.String()
}

func TestALongHistoryIsShownWholeAndStaysOutOfItsDeliverysRow(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const attempts = limit.History + 3
		errorOf := func(attempt int) string { return fmt.Sprint("e", attempt, strings.Repeat("x", 4000)) }
		s.Set(`{"name":"q","retention":"1m","retry":{"max_attempts":200,"base":"1ms","max":"1ms"}}`)
		s.Publish(`{"id":"e","queues":["q"],"payload":1}`)
		var lease client.Lease
		for range attempts {
			lease = s.Take("q")
			s.Nack(lease, `"error":"`+errorOf(lease.Attempt)+`"`)
		}
		history := s.Delivery(lease.DeliveryID).History
		for i, a := range history {
			s.Equal(a.Error, errorOf(attempts-limit.History+1+i))
		}
		export := exportOf(s)
		row := regexp.MustCompile(`\{"table":"live".*`).FindString(export)
		s.Equal([]any{len(history), strings.Count(export, `"table":"details"`), len(row) < 32<<10}, []any{limit.History, limit.History - 1, true})

		s.Post("event/erase", `{"id":"e","reason":"asked"}`).OK()
		s.Lacks(exportOf(s), "xxxx")
	})
}

func TestRetentionTakesTheDetailsOfAttempts(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retention":"1m"}`)
		s.Fill("q", 1)
		s.Nack(s.Take("q"), `"error":"`+strings.Repeat("x", 4000)+`"`)
		s.Ack(s.Take("q"))
		s.Contains(exportOf(s), `"table":"details"`)
		time.Sleep(2 * time.Minute)
		s.Lacks(exportOf(s), "xxxx")
	})
}

func TestClaimsThatTogetherWantTooManyBytesAreAllServed(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		const each = limit.Claim/limit.Payload - 1
		queues := []string{"a", "b", "c"}
		for _, name := range queues {
			s.Set(`{"name":"` + name + `","topics":["t"]}`)
		}
		for range each {
			s.Publish(fmt.Sprintf(`{"topic":"t","payload":%q,"delay":"1m"}`, strings.Repeat("x", limit.Payload-2)))
		}
		time.Sleep(time.Minute)
		var workers sync.WaitGroup
		for _, name := range queues {
			workers.Go(func() {
				for left := each; left > 0; {
					got := len(s.Due(name))
					if left -= got; got == 0 {
						s.Errorf("queue %s gave nothing, with %d due", name, left)
						return
					}
				}
			})
		}
		workers.Wait()
	})
}

func TestACapFollowsRunningAttemptsWhenTheirQueueMovesOrGoes(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Post("provider/set", `{"name":"p","max_in_flight":3}`).OK()
		s.Set(`{"name":"q","provider":"p"}`)
		s.Set(`{"name":"mover"}`)
		s.Fill("q", 9)
		s.Fill("mover", 2)
		running := s.Due("mover")
		s.Set(`{"name":"mover","provider":"p"}`)
		s.Equal(len(s.Due("q")), 1)
		s.Ack(running[0])
		s.Equal(len(s.Due("q")), 1)
		s.Post("queue/delete/mover", `{"reason":"r","force":true}`).OK()
		s.Equal(len(s.Due("q")), 1)
		s.Ack(running[1])
		s.Equal(len(s.Due("q")), 0)
	})
}

func TestPatternsThatShareAPrefixAreSpreadAndAllFound(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const n = 3 * topic.Crowded
		for i := range n {
			s.Set(fmt.Sprintf(`{"name":"q%d","topics":["order.*.t%[1]d","*.t%[1]d.paid.>"]}`, i))
		}
		for i := range n {
			for _, name := range []string{"order.eu.t%d", "bill.t%d.paid.late"} {
				deliveries := s.Publish(fmt.Sprintf(`{"topic":"`+name+`","payload":1}`, i)).Deliveries
				s.Equal([]any{len(deliveries), deliveries[0].Queue}, []any{1, fmt.Sprint("q", i)})
			}
		}
		s.Equal(strings.Count(exportOf(s), `"prefix":"order"`), topic.Crowded)
	})
}

func TestAForcedDeleteEndsWhilePublishersGoOn(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","topics":["t"]}`)
		s.Fill("q", limit.Batch+1)
		var deleted atomic.Bool
		var accepted atomic.Int64
		var publishers sync.WaitGroup
		for range 3 {
			publishers.Go(func() {
				events := slices.Repeat([]client.Event{{Topic: "t", AllowUnrouted: true, Payload: []byte("1")}}, limit.Batch)
				for !deleted.Load() {
					results, err := s.Client.PublishBatch(s.Context(), events)
					s.Check(err)
					for _, r := range results {
						accepted.Add(int64(len(r.Deliveries)))
					}
				}
			})
		}
		s.Eventually("the publishers", func() bool { return accepted.Load() > 0 })
		answer := s.Post("queue/delete/q", `{"reason":"r","force":true}`)
		deleted.Store(true)
		publishers.Wait()
		s.Equal(servertest.As[client.DeletedQueue](answer).Cancelled, limit.Batch+1+int(accepted.Load()))
	})
}

func TestADeleteThatWasCutShortIsRepeatedOrUndone(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","topics":["t"]}`)
		cutShort := func() { dump.Load(s, s.Options.DB, `UPDATE queues SET deleting = true, paused = true;`) }
		cutShort()
		s.Post("event/publish", `{"queues":["q"],"payload":1}`).Refused(client.CodeNotFound, "being deleted")
		s.Post("event/publish", `{"topic":"t","payload":1}`).Refused(client.CodeNoSubscribers)
		s.Post("queue/resume/q", `{"reason":"r"}`).OK()
		s.Publish(`{"topic":"t","payload":1}`)
		cutShort()
		s.Equal(servertest.As[client.DeletedQueue](s.Post("queue/delete/q", `{"reason":"r","force":true}`)).Cancelled, 1)
	})
}

func TestANearlyFullDiskRefusesPublishesAndLetsWorkFinish(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		const disk = 32 << 20 // of which the reserve is a quarter
		s.Options.Rig.SQLite.DiskSpace = func(string) (free, total int64, _ error) {
			file, err := os.Stat(s.Options.DB)
			return disk - file.Size(), disk, err
		}
		s.Restart()
		s.Set(`{"name":"q","retention":"1s"}`)
		event := func(n int) string {
			return fmt.Sprintf(`{"id":"%d","queues":["q"],"payload":%q}`, n, strings.Repeat("x", limit.Payload-2))
		}
		accepted := 0
		for s.Post("event/publish", event(accepted)).Status == http.StatusOK && accepted < 32 {
			accepted++
		}
		s.Post("event/publish", event(accepted)).Refused(client.CodeStoreUnavailable, "disk is full")
		s.Equal([]any{accepted > 20 && accepted < 28, s.Publish(event(0)).Duplicate}, []any{true, true})

		s.Drain("q")
		s.Drain("q")
		s.Equal(s.Counts("q"), client.Counts{Delivered: accepted})
		time.Sleep(time.Minute)
		s.Publish(event(accepted))
	})
}

// afterAStepBack runs before at a later time, and then after from the beginning of virtual time again.
func afterAStepBack(t *testing.T, step time.Duration, before, after func(*servertest.Server)) {
	storetest.Each(t, func(t *testing.T, db string) {
		servertest.RunOn(t, db, func(s *servertest.Server) { time.Sleep(step); before(s) })
		servertest.RunOn(t, db, after)
	})
}

func TestProvidersGoOnAfterTheClockStepsBack(t *testing.T) {
	queues := []string{"told", "throttled", "down"}
	afterAStepBack(t, 2*time.Hour, func(s *servertest.Server) {
		s.Post("provider/set", `{"name":"told","rate":"1/s"}`).OK()
		for _, name := range queues {
			s.Set(`{"name":"` + name + `"}`)
		}
		s.Fill("told", 1)
		s.Ack(s.Take("told"))
		s.Fill("throttled", 1)
		s.Nack(s.Take("throttled"), `"kind":"throttled"`)
		s.Fill("down", 5)
		for _, lease := range s.Due("down") {
			s.Nack(lease, `"kind":"unavailable"`)
		}
	}, func(s *servertest.Server) {
		began := time.Now()
		for _, name := range queues {
			s.Fill(name, 3)
			for range 3 {
				s.Ack(s.Take(name))
			}
		}
		if took := time.Since(began); took < 2*time.Second || took > 10*time.Second {
			s.Errorf("it took %s", took)
		}
	})
}

func TestSchedulesGoOnAfterTheClockStepsBackAndRepeatNoTimeOfDay(t *testing.T) {
	afterAStepBack(t, 10*time.Minute, func(s *servertest.Server) {
		for name, cron := range map[string]string{"often": "* * * * *", "daily": "11 0 * * *"} {
			s.Set(`{"name":"` + name + `"}`)
			s.Post("schedule/set", `{"name":"`+name+`","cron":"`+cron+`","queues":["`+name+`"]}`).OK()
		}
		time.Sleep(90 * time.Second)
	}, func(s *servertest.Server) {
		time.Sleep(20*time.Minute + time.Second)
		s.Equal([]int{s.Counts("often").Pending, s.Counts("daily").Pending}, []int{1 + 20, 1})
	})
}
