package alert_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func nextAlert(s *servertest.Server) (e client.AlertEvent) {
	s.Helper()
	lease := s.Take("chat")
	s.Check(json.Unmarshal(lease.Payload, &e))
	s.Ack(lease)
	return e
}

func TestAScheduleThatCannotPublishIsAnAlertUntilItCan(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(chat)
		s.Set(`{"name":"digest"}`)
		for _, name := range []string{"digest", "shelved"} {
			s.Post("schedule/set", `{"name":"`+name+`","every":"1h","topic":"digest.due"}`).OK()
		}
		s.Equal(firingAfter(s, time.Hour+30*time.Second), "")
		s.Post("schedule/pause/shelved", `{"reason":"r"}`).OK()
		s.Equal(firingAfter(s, time.Minute), " schedule_failing 1")
		fired := nextAlert(s)
		s.Equal([]string{fired.Schedule, fired.State}, []string{"digest", client.AlertFiring})
		s.Equal(s.Metric(`reknock_alert_firing{queue="schedule:digest",rule="schedule_failing"}`), 1.0)
		s.Lacks(s.With(s.Token(`{"name":"team","scopes":["read"],"queues":["digest"]}`)).Get("alert/list").OK().Body, "schedule")

		s.Set(`{"name":"digest","topics":["digest.due"]}`)
		s.Equal(firingAfter(s, stale), "")
		time.Sleep(5 * time.Minute)
		s.Contains(nextAlert(s).Text, "Schedule digest: schedule_failing is resolved")
	})
}

func TestWorkBehindAPausedOrDeadHeadIsAnAlert(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","on_dead_head":"hold","alerts":{"off":["dlq_age","no_worker","oldest_due"]}}`)
		line := func(key string, more ...string) (ids []string) {
			for _, fields := range more {
				ids = append(ids, s.Publish(fmt.Sprintf(`{"queues":["q"],"payload":1,"order_key":%q%s}`, key, fields)).Deliveries[0].ID)
			}
			return ids
		}
		dead := line("dead", "", "", "")
		s.Kill("q", "c")
		paused := line("paused", "", "")
		for _, id := range []string{paused[0], line("alone", "")[0], line("middle", `,"delay":"1d"`, "", "")[1]} {
			s.Act("pause", id).OK()
		}
		s.Equal(firingAfter(s, 14*time.Minute), "")
		s.Equal(firingAfter(s, time.Minute+stale), "q order_held 3")
		s.Contains(s.Get("alert/list").Body, "reknock why "+dead[0])
		s.Act("resolve", dead[0]).OK()
		s.Equal(firingAfter(s, stale), "q order_held 1")
		s.Act("resume", paused[0]).OK()
		s.Act("pause", line("not due", "", `,"delay":"1d"`)[0]).OK()
		s.Equal(firingAfter(s, stale), "")
	})
}
