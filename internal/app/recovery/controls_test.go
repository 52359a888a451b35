package recovery_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func steer(s *servertest.Server, verb string, r client.Redrive) servertest.Answer {
	s.Helper()
	return s.Post("redrive/"+verb+"/"+r.ID, `{"reason":"so be it"}`)
}

func TestAPlanIsAppliedExactly(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","max_redrives":2}`)
		spent := bury(s, 1, "bug")[0]
		for range 2 {
			s.Act("replay", spent).OK()
			s.Kill("q", "bug")
		}
		dead := append(bury(s, 3, "bug"), s.Fill("q", 1)...)
		s.Nack(s.Take("q"), `"kind":"permanent","class":"timeout","maybe_sent":true`)

		plan := s.Redrive("q", `"limit":100,"dry_run":true`)
		s.Equal(plan.Plan, client.Plan{Limit: 100, PlannedBy: "admin", PlannedFor: "it is fixed", Queues: map[string]int{"q": 4}, Classes: map[string]int{"bug": 3, "timeout": 1}, MaybeSent: 1, Refused: client.Refused{RedriveLimit: 1}})
		s.Restart()
		s.Equal(progress(s, plan), "planned: 4 selected, 0 released, 0 delivered, 0 failed")
		s.Equal(s.Counts("q"), client.Counts{Dead: 5})

		s.Act("resolve", dead[0]).OK()
		s.Act("replay", dead[1]).OK()
		bury(s, 5, "bug") // and with them the one that was replayed, whose new death nobody has seen
		second := s.With(s.Token(`{"name":"second","scopes":["operate"]}`))
		applied := servertest.As[client.Redrive](steer(second, "apply", plan))
		s.Equal(servertest.As[client.Redrive](steer(s, "apply", plan)), applied)
		s.Equal([]int{applied.Released, applied.Skipped}, []int{2, 2})
		s.Equal(s.Kill("q", "bug"), dead[2:])

		var rows []string
		for _, e := range s.Audit(client.AuditFilter{RedriveID: plan.ID}) {
			rows = append(rows, e.Actor+" "+e.Action+": "+e.Reason)
		}
		s.Equal(rows, []string{"second apply: so be it", "second redrive: so be it", "second redrive: so be it"})
		steer(s, "stop", plan).Refused(client.CodeWrongState, "is done")
	})
}

func TestAPlanThatIsDroppedOrOldCannotBeApplied(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		bury(s, 1, "bug")
		dropped, old := s.Redrive("q", `"limit":1,"dry_run":true`), s.Redrive("q", `"limit":1,"dry_run":true`)
		steer(s, "stop", dropped).OK()
		steer(s, "stop", dropped).OK()
		time.Sleep(limit.Plan)
		s.Equal(progress(s, old), "stopped plan_expired: 1 selected, 0 released, 0 delivered, 0 failed")
		steer(s, "apply", dropped).Refused(client.CodeWrongState, "operator")
		steer(s, "apply", old).Refused(client.CodeWrongState, "plan_expired")
		s.Equal(len(s.Audit(client.AuditFilter{Action: "stop"})), 1)
	})
}

func TestARateHoldsAcrossARestartAndEndsWithAStop(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		bury(s, 100, "bug")
		releasedAfter := func(d time.Duration) int {
			time.Sleep(d)
			synctest.Wait()
			return s.Counts("q").Retrying
		}
		r := s.Redrive("q", `"limit":100,"rate":"120/m"`)
		s.Equal([]int{r.Released, releasedAfter(499 * time.Millisecond), releasedAfter(4501 * time.Millisecond)}, []int{1, 1, 11})
		s.Stop()
		time.Sleep(time.Hour)
		s.Start()
		s.Equal([]int{releasedAfter(0), releasedAfter(time.Second)}, []int{12, 14})
		steer(s, "stop", r).OK()
		s.Equal(releasedAfter(time.Hour), 14)
		s.Equal(progress(s, r), "stopped operator: 100 selected, 14 released, 0 delivered, 0 failed")
	})
}

func TestACanaryThatSpendsAnAttemptStopsTheRedrive(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		bury(s, 10, "bug")
		r := s.Redrive("q", `"limit":10,"canary":2`)
		s.Ack(s.Take("q"))
		s.Nack(s.Take("q"), `"kind":"throttled"`)
		s.Settle("release", s.Take("q")).OK()
		s.Equal(progress(s, r), "running: 10 selected, 2 released, 1 delivered, 0 failed")

		s.Nack(s.Take("q"))
		s.Equal(progress(s, r), "stopped canary_failed: 10 selected, 2 released, 1 delivered, 1 failed")
		s.Ack(s.Take("q"))
		s.Equal(progress(s, r), "stopped canary_failed: 10 selected, 2 released, 2 delivered, 0 failed")
		s.Equal(s.Counts("q"), client.Counts{Dead: 8, Delivered: 2})
		steer(s, "apply", r).OK() // a repeat, however late
		s.Contains(s.Logged(), `"level":"WARN","msg":"redrive stopped (canary_failed)"`)
	})
}

func TestOnlyDeliveredCanariesLetTheRestGo(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		dead := bury(s, 10, "bug")
		r := s.Redrive("q", `"limit":10,"canary":2`)
		s.Ack(s.Take("q"), `"outcome":"obsolete"`)
		s.Act("cancel", dead[1]).OK()
		s.Restart()
		s.Ack(s.Take("q"))
		s.Equal(progress(s, r), "running: 10 selected, 4 released, 1 delivered, 0 failed, 1 cancelled")
		s.Ack(s.Take("q"), `"outcome":"duplicate"`)
		s.Equal(progress(s, r), "running: 10 selected, 10 released, 2 delivered, 0 failed, 1 cancelled")
		s.Kill("q", "bug")
		s.Equal(progress(s, r), "done: 10 selected, 10 released, 2 delivered, 6 failed, 1 cancelled")
	})
}

func TestStopIfFailingNeedsMoreThanItsShareOfTen(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"base":"1h"}}`)
		bury(s, 100, "bug")
		r := s.Redrive("q", `"limit":5000,"stop_if_failing":0.2`)
		s.Nack(s.Take("q"))
		s.Nack(s.Take("q"))
		s.Equal(progress(s, r), "running: 100 selected, 10 released, 0 delivered, 2 failed")
		for range 8 {
			s.Ack(s.Take("q"))
		}
		s.Equal(progress(s, r), "running: 100 selected, 28 released, 8 delivered, 2 failed")
		s.Nack(s.Take("q"))
		s.Equal(progress(s, r), "stopped too_many_failed: 100 selected, 28 released, 8 delivered, 3 failed")
	})
}

func TestStopIfFailingSparesAllButTenWhileTheCauseIsThere(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		bury(s, 50, "bug")
		r := s.Redrive("q", `"limit":50,"stop_if_failing":0.1`)
		for range 10 {
			s.Nack(s.Take("q"), `"kind":"permanent"`)
		}
		s.Equal(progress(s, r), "stopped too_many_failed: 50 selected, 10 released, 0 delivered, 10 failed")
	})
}

func TestARedriveEndsWhenItsQueueIsDeleted(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		bury(s, 300, "bug")
		r := s.Redrive("q", `"limit":300,"canary":1`)
		s.Post("queue/delete/q", `{"reason":"r","force":true}`).OK()
		s.Equal(progress(s, r), "done: 300 selected, 1 released, 0 delivered, 0 failed, 1 cancelled")
	})
}
