package recovery_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// bury gives queue q n dead deliveries of a class, which die after all earlier ones.
func bury(s *servertest.Server, n int, class string) []string {
	s.Helper()
	time.Sleep(time.Second)
	s.Fill("q", n)
	return s.Kill("q", class)
}

func progress(s *servertest.Server, r client.Redrive) string {
	s.Helper()
	// A read of SQLite that keeps losing a race sleeps for a microsecond, and Wait alone would take that for done.
	synctest.Wait()
	time.Sleep(time.Microsecond)
	synctest.Wait()
	r = servertest.As[client.Redrive](s.Get("redrive/get/" + r.ID))
	text := fmt.Sprintf("%s: %d selected, %d released, %d delivered, %d failed", strings.TrimSpace(r.State+" "+r.StopCause), r.Selected, r.Released, r.Delivered, r.Failed)
	return strings.TrimSuffix(fmt.Sprintf("%s, %d cancelled", text, r.Cancelled), ", 0 cancelled")
}

func TestARedriveTakesTheLongestDeadOfOneClass(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		bury(s, 2, "other")
		old := bury(s, 2, "bug")
		bury(s, 2, "bug")
		r := s.Redrive("q", `"class":"bug","limit":2`)
		s.Equal(progress(s, r), "running: 2 selected, 2 released, 0 delivered, 0 failed")
		s.Equal([]any{r.Selector.Class, r.More}, []any{"bug", true})

		leases := s.Due("q")
		s.Equal([]string{leases[0].DeliveryID, leases[1].DeliveryID}, old)
		s.Ack(leases[0])
		s.Nack(leases[1], `"kind":"permanent"`)
		s.Equal(progress(s, r), "done: 2 selected, 2 released, 1 delivered, 1 failed")
		s.Equal(s.Counts("q"), client.Counts{Dead: 5, Delivered: 1})
	})
}

func TestWhatFailsAgainAtOnceIsReleasedOnce(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		bury(s, 500, "bug")
		r := s.Redrive("q", `"limit":100000`)
		s.Equal(len(s.Kill("q", "bug")), 500)
		time.Sleep(time.Hour)
		s.Equal(progress(s, r), "done: 500 selected, 500 released, 0 delivered, 500 failed")
		s.Equal(s.Counts("q"), client.Counts{Dead: 500})
	})
}

func TestADeliveryThatDiesAgainKeepsItsWholeHistory(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","max_redrives":1,"retry":{"max_attempts":2}}`)
		id := s.Fill("q", 1)[0]
		first := s.Take("q")
		s.Nack(first)
		s.Nack(s.Take("q"))
		s.Redrive("q", `"limit":1`)
		third := s.Take("q")
		s.Equal([]any{third.DeliveryID, third.Key, third.Attempt}, []any{id, first.Key, 3})
		s.Equal(s.Nack(third, `"kind":"unavailable"`).State, client.StateRetrying)
		s.Equal(s.Nack(s.Take("q")).State, client.StateDead)
		s.Equal(s.Outcomes(id), []string{"transient", "transient", "unavailable", "transient"})

		fresh := bury(s, 1, "bug")
		r := s.Redrive("q", `"limit":1`)
		s.Equal([]int{r.Selected, r.Refused.RedriveLimit}, []int{1, 1})
		s.Equal(s.Take("q").DeliveryID, fresh[0])
	})
}

func TestOperatorsAtOnceReleaseNothingTwice(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		bury(s, 5000, "bug")
		var redrives [4]client.Redrive
		var operators sync.WaitGroup
		for i := range redrives {
			operators.Go(func() { redrives[i] = s.Redrive("q", `"limit":100`) })
		}
		operators.Wait()

		released, audited := 0, map[string]bool{}
		for _, r := range redrives {
			released += r.Released
			s.Equal(r.Released+r.Skipped, 100)
			entries := s.Audit(client.AuditFilter{RedriveID: r.ID})
			s.Equal(len(entries), r.Released)
			for _, entry := range entries {
				audited[entry.DeliveryID] = true
			}
		}
		s.Equal(len(audited), released)
		s.Equal(s.Counts("q"), client.Counts{Dead: 5000 - released, Retrying: released})
	})
}

func TestALargeRedriveCarriesOnAfterARestart(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const n = 4*limit.Batch + 1
		s.Set(`{"name":"q"}`)
		bury(s, n, "bug")
		r := s.Redrive("q", `"limit":100000`)
		s.Restart()
		s.Equal(progress(s, r), fmt.Sprintf("running: %d selected, %[1]d released, 0 delivered, 0 failed", n))
		s.Equal(len(s.Audit(client.AuditFilter{Action: "redrive"})), n)
	})
}

func TestLiveWorkGoesBeforeARedrive(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		dead := bury(s, 50, "bug")
		s.Redrive("q", `"limit":50`)
		time.Sleep(time.Second)
		s.Publish(`{"queues":["q"],"payload":1,"delay":"1h"}`)
		live := s.Fill("q", 2)
		s.Act("replay", dead[49]).OK() // which a person is waiting for

		var got []string
		for _, lease := range servertest.As[client.Leases](s.Post("queue/consume", `{"queue":"q","max":5}`)).Items {
			got = append(got, lease.DeliveryID)
		}
		s.Equal(got, []string{dead[49], live[0], live[1], dead[0], dead[1]})
		s.Equal(len(s.Due("q")), 47)
	})
}

func TestARedriveYieldsWhileItRetriesAndStillGetsAShare(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		dead := bury(s, 5, "bug")
		s.Redrive("q", `"limit":4`)
		for _, lease := range s.Due("q") {
			s.Nack(lease, `"kind":"throttled"`)
		}
		time.Sleep(time.Hour)
		s.Fill("q", 30)
		s.Redrive("q", `"limit":1,"canary":1`)
		order := ""
		for range 22 {
			order += map[bool]string{true: "r", false: "."}[slices.Contains(dead[:4], s.Take("q").DeliveryID)]
		}
		s.Equal(order, ".........r.........r..")
		s.Equal(s.Delivery(dead[4]).State, client.StateLeased)
	})
}

func TestARedriveStaysDoneWhateverBecomesOfItsDeliveries(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		dead := bury(s, 3, "bug")
		r := s.Redrive("q", `"limit":3`)
		s.Ack(s.Take("q"), `"outcome":"duplicate"`)
		s.Kill("q", "bug")
		s.Act("replay", dead[0], `"force":true`).OK()
		s.Act("replay", dead[1]).OK()
		next := s.Redrive("q", `"limit":3`)
		for _, lease := range s.Due("q") {
			s.Ack(lease)
		}
		s.Equal(progress(s, r), "done: 3 selected, 3 released, 1 delivered, 2 failed")
		s.Equal(progress(s, next), "done: 1 selected, 1 released, 1 delivered, 0 failed")
		s.Contains(s.Get("redrive/get/"+r.ID).Body, `"duplicate":1`)
	})
}

func TestTheSameIDIsTheSameRedrive(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		bury(s, 3, "bug")
		s.Equal(s.Redrive("q", `"id":"incident/7","limit":1`), s.Redrive("q", `"id":"incident/7","limit":1`))
		s.Equal(s.Counts("q"), client.Counts{Dead: 2, Retrying: 1})
		s.Set(`{"name":"other"}`)
		s.Post("queue/dlq/redrive/other", `{"id":"incident/7","limit":1,"reason":"r"}`).Refused(client.CodeInvalid, "another queue")
		found, err := s.Client.Redrive(s.Context(), "incident/7")
		s.Check(err)
		s.Equal(servertest.All(s, s.Client.Redrives(s.Context())), []client.Redrive{found})
	})
}

func TestARedriveMustBeBoundedAndExplained(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		bury(s, 1, "bug")
		for body, cause := range map[string]string{
			`{"limit":1}`:                                   "reason",
			`{"limit":1,"reason":" "}`:                      "reason",
			`{"reason":"r","class":"bug"}`:                  "limit",
			`{"reason":"r","limit":100001}`:                 "limit",
			`{"reason":"r","delivery_ids":[]}`:              "delivery_ids",
			`{"reason":"r","delivery_ids":["7"]}`:           "delivery_ids[0]",
			`{"reason":"r","limit":1,"rate":"0/s"}`:         "rate",
			`{"reason":"r","limit":1,"rate":"5"}`:           "100/s",
			`{"reason":"r","limit":1,"canary":0}`:           "canary",
			`{"reason":"r","limit":1,"stop_if_failing":10}`: "stop_if_failing",
			`{"reason":"r","limit":1,"class":""}`:           "class",
			`{"reason":"r","limit":1,"clas":"typo"}`:        "clas",
		} {
			s.Post("queue/dlq/redrive/q", body).Refused(client.CodeInvalid, cause)
		}
		s.Post("queue/dlq/redrive/typo", `{"reason":"r","limit":1}`).Refused(client.CodeNotFound, "typo")
		s.Equal(s.Counts("q"), client.Counts{Dead: 1})
	})
}
