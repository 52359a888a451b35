package recovery_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func dueAfter(s *servertest.Server, d time.Duration) []client.Lease {
	s.Helper()
	time.Sleep(d)
	synctest.Wait()
	return s.Due("q")
}

func TestAutomaticRedriveTakesOnlyWhatTimeMayMend(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const queue = `{"name":"q","on_unknown":"hold","retry":{"max_attempts":1}`
		s.Set(queue + `}`)
		ids := s.Fill("q", 4)
		for _, failure := range []string{`"class":"down"`, `"class":"other"`, `"class":"down","kind":"permanent"`, `"class":"down","maybe_sent":true`} {
			s.Nack(s.Take("q"), failure)
		}
		time.Sleep(time.Minute)
		s.Set(queue + `,"auto_redrive":{"classes":["down"]}}`)
		s.Equal(s.Delivery(ids[0]).Why.Until, client.Time(time.Now().Add(9*time.Minute).UTC()))
		s.Equal(len(dueAfter(s, 9*time.Minute-time.Millisecond)), 0)
		taken := dueAfter(s, time.Millisecond)
		s.Equal([]any{len(taken), taken[0].DeliveryID}, []any{1, ids[0]})
		s.Ack(taken[0])
		s.Equal(len(dueAfter(s, time.Hour)), 0)

		r := servertest.All(s, s.Client.Redrives(s.Context()))
		s.Equal([]any{len(r), r[0].Automatic, r[0].State}, []any{1, true, "done"})
		s.Equal(s.Delivery(ids[0]).LastChange.Actor, "reknock")
	})
}

func TestAutomaticRedriveEndsAtItsMaximumAndLeavesAPersonTheirs(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","max_redrives":1,"retry":{"max_attempts":1},"auto_redrive":{"classes":["error"],"wait":"1m","max_per_delivery":3}}`)
		id := s.Fill("q", 1)[0]
		for range 10 {
			for _, lease := range dueAfter(s, time.Minute) {
				s.Nack(lease)
			}
		}
		d := s.Delivery(id)
		s.Equal([]any{d.Attempts, d.AutoRedrives, d.Redrives, d.Why.Cause}, []any{4, 3, 0, "auto_redrives_spent"})
		s.Equal(s.Redrive("q", `"limit":1`).Released, 1)
		s.Nack(s.Take("q"))
		s.Equal(len(dueAfter(s, 10*time.Minute)), 0)
	})
}

func TestAutomaticRedriveKeepsToOneBatchPerWait(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"12h","retry":{"max_attempts":1},"auto_redrive":{"classes":["error"],"wait":"1m","limit":3}}`)
		s.Fill("q", 8)
		for _, lease := range s.Due("q") {
			s.Nack(lease)
		}
		s.Equal(len(dueAfter(s, time.Minute)), 3)
		s.Restart()
		s.Equal([]int{len(dueAfter(s, 59*time.Second)), len(dueAfter(s, time.Second))}, []int{0, 3})

		s.Post("queue/pause/q", `{"reason":"r"}`).OK()
		time.Sleep(time.Hour)
		s.Equal(s.Counts("q").Dead, 2)
		s.Post("queue/resume/q", `{"reason":"r"}`).OK()
		s.Equal(len(dueAfter(s, 0)), 2)
	})
}

func TestThereIsNoRedrivingEverythingForEver(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for auto, cause := range map[string]string{
			`{}`:                                        "classes is required",
			`{"classes":[]}`:                            "classes is empty",
			`{"classes":[""]}`:                          "classes[0]",
			`{"classes":["http_5*"]}`:                   "wildcard",
			`{"classes":["a"],"wait":"10ms"}`:           "auto_redrive.wait",
			`{"classes":["a"],"limit":1001}`:            "auto_redrive.limit",
			`{"classes":["a"],"max_per_delivery":0}`:    "auto_redrive.max_per_delivery",
			`{"classes":["a"],"max_per_delivery":1000}`: "auto_redrive.max_per_delivery",
		} {
			s.Post("queue/set", `{"name":"q","auto_redrive":`+auto+`}`).Refused(client.CodeInvalid, cause)
		}
	})
}

func TestWhatDiedBeforeItsPauseWaitsForAPerson(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"max_attempts":1},"auto_redrive":{"classes":["down"]}}`)
		id := s.Fill("q", 1)[0]
		lease := s.Take("q")
		s.Act("pause", id).OK()
		s.Equal(s.Nack(lease, `"class":"down"`).State, client.StateDead)
		s.Act("resume", id).Refused(client.CodeWrongState)
		s.Equal(len(dueAfter(s, time.Hour)), 0)
		s.Contains(s.Delivery(id).Why.Text, "before its pause", "needs a person")

		s.Act("replay", id).OK()
		s.Nack(s.Take("q"), `"class":"down"`)
		s.Equal(len(dueAfter(s, time.Hour)), 1)
	})
}
