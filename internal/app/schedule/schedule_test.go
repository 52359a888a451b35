package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest/dump"
)

// Virtual time begins at midnight on 1 January 2000.

func set(s *servertest.Server, settings string) client.Schedule {
	s.Helper()
	return servertest.As[client.Schedule](s.Post("schedule/set", settings))
}

func get(s *servertest.Server, name string) client.Schedule {
	s.Helper()
	return servertest.As[client.Schedule](s.Get("schedule/get/" + name))
}

func act(s *servertest.Server, verb, name string) servertest.Answer {
	s.Helper()
	return s.Post("schedule/"+verb+"/"+name, `{"reason":"r"}`)
}

// ticks acks what is due in a queue, and returns the times of day in the event ids.
func ticks(s *servertest.Server, queue string) string {
	s.Helper()
	synctest.Wait()
	var times []string
	for _, lease := range s.Due(queue) {
		s.Ack(lease)
		times = append(times, lease.EventID[len(lease.EventID)-len("00:00:00Z"):len(lease.EventID)-len(":00Z")])
	}
	return strings.Join(times, " ")
}

func TestATickIsOneEventOnTimeWithTheExactPayload(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const payload = `{"z":9007199254740993, "a":1.10}`
		s.Set(`{"name":"q","topics":["tick"]}`)
		request := client.SetScheduleRequest{
			ScheduleSettings: client.ScheduleSettings{Name: "s", Cron: "0 6 * * *", Timezone: "Asia/Kolkata", Topic: "tick"}, Payload: []byte(payload),
		}
		for range 3 {
			_, err := s.Client.SetSchedule(s.Context(), request)
			s.Check(err)
		}
		lease := s.Take("q")
		s.Equal([]any{lease.EventID, string(lease.Payload), time.Now().UTC().Format(time.TimeOnly)}, []any{"s@2000-01-01T00:30:00Z", payload, "00:30:00"})
		s.Ack(lease)
		s.Restart()
		s.Equal(ticks(s, "q"), "")
		s.Equal(get(s, "s").NextTickAt.String(), "2000-01-02T00:30:00.000Z")

		request.Payload = []byte(`"9007199254740993"`)
		_, err := s.Client.SetSchedule(s.Context(), request)
		s.Check(err)
		trail := s.Audit(client.AuditFilter{Schedule: "s"})
		s.Equal([]any{len(trail), trail[0].Detail}, []any{2, "payload"})
		s.Lacks(s.Get("schedule/list").Body+s.Get("audit/list").Body+s.Logged(), "9007199254740993")
	})
}

func TestMissedAppliesAfterDowntimeAndAfterAPause(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		policies := []string{"all", "latest", "skip"}
		want := func(wanted ...string) {
			s.Helper()
			for i, policy := range policies {
				s.Equal(ticks(s, policy), wanted[i])
			}
		}
		for _, policy := range policies {
			s.Set(fmt.Sprintf(`{"name":%q}`, policy))
			set(s, fmt.Sprintf(`{"name":%q,"cron":"* * * * *","queues":[%[1]q],"missed":%[1]q}`, policy))
		}
		s.Stop()
		time.Sleep(3*time.Minute + 5*time.Second)
		s.Start()
		want("00:01 00:02 00:03", "00:03", "")

		s.Stop()
		time.Sleep(time.Minute - time.Millisecond) // which is late, and not yet missed
		s.Start()
		want("00:04", "00:04", "00:04")

		for _, verb := range []string{"pause", "resume"} {
			want("", "", "")
			for _, policy := range policies {
				act(s, verb, policy).OK()
			}
			if verb == "pause" {
				time.Sleep(150 * time.Second)
			}
		}
		want("00:05 00:06", "00:06", "")
		s.Equal([]int{get(s, "all").Skipped, get(s, "latest").Skipped, get(s, "skip").Skipped}, []int{0, 3, 5})
		skips := s.Audit(client.AuditFilter{Schedule: "skip", Action: "skip"})
		s.Equal(skips[1].Detail, "ticks: 3, from 2000-01-01T00:01:00Z to 2000-01-01T00:03:00Z")
	})
}

func TestMakingUpForAYearIsBounded(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		set(s, `{"name":"s","cron":"* * * * *","queues":["q"],"missed":"all"}`)
		s.Stop()
		time.Sleep(366*24*time.Hour + 10*time.Second)
		s.Start()
		time.Sleep(10 * time.Second)
		s.Equal([]int{s.Counts("q").Pending, get(s, "s").Skipped}, []int{limit.Missed, limit.Counted})
		s.Equal(get(s, "s").LastTickAt.String(), "2001-01-01T00:00:00.000Z")
	})
}

func TestATickThatReachesNobodyIsRecordedOnce(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"a"}`)
		s.Set(`{"name":"b"}`)
		set(s, `{"name":"unheard","cron":"* * * * *","topic":"tick"}`)
		set(s, `{"name":"both","cron":"* * * * *","queues":["a","b"]}`)
		s.Post("queue/delete/b", `{"reason":"r"}`).OK()
		time.Sleep(3 * time.Minute)
		s.Equal(ticks(s, "a"), "00:01 00:02 00:03")
		s.Contains(get(s, "both").Problem, "queue b was deleted")
		s.Equal([]any{get(s, "unheard").Skipped, get(s, "unheard").Problem}, []any{3, "no queue subscribes to topic tick"})
		s.Equal(len(s.Audit(client.AuditFilter{Action: "skip"})), 1)
		act(s, "run", "unheard").Refused(client.CodeNoSubscribers)

		s.Set(`{"name":"late","topics":["tick"]}`)
		time.Sleep(time.Minute)
		s.Equal([]string{ticks(s, "late"), get(s, "unheard").Problem}, []string{"00:04", ""})
	})
}

func TestAQueueThatIsBeingDeletedKeepsNoTickFromTheOthers(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"a"}`)
		s.Set(`{"name":"b"}`)
		set(s, `{"name":"both","cron":"* * * * *","queues":["a","b"]}`)
		synctest.Wait()
		dump.Load(s, s.Options.DB, `UPDATE queues SET deleting = true, paused = true WHERE name = 'b';`)
		time.Sleep(3*time.Minute + time.Second)
		s.Contains(s.Get("alert/list").OK().Body, "schedule_failing")
		s.Equal(ticks(s, "a"), "00:01 00:02 00:03")
	})
}

func TestRunChangeAndDelete(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Post("schedule/set", `{"name":"s","cron":"@daily","queues":["q"]}`).Refused(client.CodeNotFound, "queue")
		s.Post("schedule/set", `{"name":"s","cron":"TZ=0","topic":"t"}`).Refused(client.CodeInvalid, "cron")
		s.Post("schedule/set", `{"name":"s","cron":"@daily","topic":"reknock.alert.x"}`).Refused(client.CodeInvalid, "topic")
		s.Set(`{"name":"q"}`)
		set(s, `{"name":"s","cron":"* * * * *","queues":["q"],"missed":"all"}`)
		act(s, "pause", "s").OK()
		act(s, "run", "s").OK()
		lease := s.Take("q")
		s.Equal([]string{string(lease.Payload), lease.Entity}, []string{"null", "schedule:s"})
		s.Ack(lease)

		time.Sleep(150 * time.Second)
		changed := set(s, `{"name":"s","cron":"*/2 * * * *","queues":["q"],"missed":"all"}`)
		s.Equal([]any{changed.Paused, changed.Skipped}, []any{true, 2})
		act(s, "resume", "s").OK()
		time.Sleep(2 * time.Minute)
		s.Equal(ticks(s, "q"), "00:04")

		act(s, "delete", "s").OK()
		time.Sleep(time.Hour)
		s.Equal(ticks(s, "q"), "")
		act(s, "resume", "s").Refused(client.CodeNotFound, "schedule")
	})
}

func TestTheConfigFileOwnsItsSchedules(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Options.Config.Schedules = []client.SetScheduleRequest{{
			ScheduleSettings: client.ScheduleSettings{Name: "s", Cron: "* * * * *", Timezone: "UTC", Queues: []string{"q"}, Missed: "latest"}, Payload: []byte("1"),
		}}
		s.Restart()
		s.Post("schedule/set", `{"name":"s","cron":"@daily","queues":["q"]}`).Refused(client.CodeManagedByConfig)
		act(s, "delete", "s").Refused(client.CodeManagedByConfig)
		s.Stop()
		time.Sleep(90 * time.Second)
		s.Start() // declaring it again does not forget the tick that it has missed
		s.Equal(ticks(s, "q"), "00:01")

		s.Post("queue/delete/q", `{"reason":"r"}`).OK() // which must not keep the server from starting
		declared := s.Options.Config.Schedules
		for _, schedules := range [][]client.SetScheduleRequest{nil, declared, nil} {
			s.Options.Config.Schedules = schedules
			s.Restart()
			s.Equal(get(s, "s").Paused, schedules == nil)
		}
		act(s, "delete", "s").OK()
	})
}

func TestAScheduleWhoseZoneIsMissingHoldsUpNoOther(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		set(s, `{"name":"sound","cron":"* * * * *","queues":["q"]}`)
		s.Stop()
		db, err := store.Open(s.Context(), store.Options{Location: s.Options.DB, Solo: true})
		s.Check(err)
		_, err = store.Write(s.Context(), db, func(tx *store.Tx) (any, error) {
			return nil, tx.SaveSchedules(store.Schedule{Name: "new", NextAt: tx.Now, Settings: `{"name":"new","cron":"@daily","timezone":"Moon/Base"}`})
		})
		s.Check(errors.Join(err, db.Close()))
		s.Start()
		time.Sleep(time.Minute)
		s.Equal(ticks(s, "q"), "00:01")
		s.Contains(s.Get("schedule/list").Body, "a node cannot read it: timezone")
		act(s, "resume", "new").Refused(client.CodeInvalid, "timezone")
		mended := set(s, `{"name":"new","timezone":"UTC","queues":["q"]}`)
		s.Equal([]any{mended.Paused, mended.Problem, mended.NextTickAt.IsZero()}, []any{false, "", false})
	})
}

// slowLog takes a while over each line, and so stands in for a server that has much to do.
type slowLog struct{ slog.Handler }

func (slowLog) Handle(context.Context, slog.Record) error {
	time.Sleep(50 * time.Millisecond)
	return nil
}

func TestATickThatWaitsForThoseOfOtherSchedulesIsNotMissed(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const many = 300
		s.Set(`{"name":"q"}`)
		for i := range many {
			s.Options.Config.Schedules = append(s.Options.Config.Schedules, client.SetScheduleRequest{
				ScheduleSettings: client.ScheduleSettings{Name: fmt.Sprint("s", i), Cron: "@hourly", Queues: []string{"q"}, Missed: "skip"}, Payload: []byte("1"),
			})
		}
		s.Options.Log = slog.New(slowLog{s.Options.Log.Handler()})
		s.Restart()
		time.Sleep(61 * time.Minute)
		s.Equal(s.Counts("q").Pending, many)
	})
}

func TestSettingAScheduleKeepsWhatIsLeftOut(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const payload = `{"z": 9007199254740993, "a":"\u00e9"}`
		sent := func() string {
			act(s, "run", "s").OK()
			return string(s.Take("q").Payload)
		}
		s.Set(`{"name":"q","topics":["t"]}`)
		s.Post("schedule/set", `{"name":"s","topic":"t"}`).Refused(client.CodeInvalid, "cron or every is required")
		want := set(s, `{"name":"s","cron":"@daily","timezone":"Asia/Tokyo","queues":["q"],"missed":"all","payload":`+payload+`}`).ScheduleSettings

		want.Cron = "@weekly"
		s.Equal([]any{set(s, `{"name":"s","cron":"@weekly"}`).ScheduleSettings, sent()}, []any{want, payload})
		want.Topic, want.Queues = "t", nil
		s.Equal([]any{set(s, `{"name":"s","topic":"t","unset":["queues"],"payload":{"b":1}}`).ScheduleSettings, sent()}, []any{want, `{"b":1}`})
		s.Equal([]any{set(s, `{"name":"s","payload":null}`).ScheduleSettings, sent()}, []any{want, "null"})

		set(s, `{"name":"s","payload":1}`)
		want.Timezone, want.Missed = "UTC", "latest"
		s.Equal([]any{set(s, `{"name":"s","cron":"@weekly","topic":"t","replace":true}`).ScheduleSettings, sent()}, []any{want, "null"})
	})
}

func TestAPublisherThatTakesTheIDOfATickDoesNotStopIt(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Set(`{"name":"other"}`)
		s.Publish(`{"id":"s@2000-01-01T00:01:00Z","queues":["other"],"payload":1}`)
		// This one would pass for the tick, and is never sent.
		s.Publish(`{"id":"s@2000-01-01T00:02:00Z","queues":["q"],"payload":null,"run_at":"2000-01-01T00:02:00Z","deadline":"2000-01-01T00:00:01Z"}`)
		set(s, `{"name":"s","cron":"* * * * *","queues":["q"]}`)
		time.Sleep(3 * time.Minute)
		synctest.Wait()
		due := s.Due("q")
		s.Equal([]int{len(due), get(s, "s").Skipped}, []int{3, 0})
		s.Contains(due[0].EventID, "s@2000-01-01T00:01:00Z@")
		s.Contains(due[1].EventID, "s@2000-01-01T00:02:00Z@")
		s.Equal(due[2].EventID, "s@2000-01-01T00:03:00Z")
	})
}

func TestATickHasTheTenantAndThePriorityOfItsSchedule(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Post("schedule/set", `{"name":"s","cron":"* * * * *","queues":["q"],"tenant":"acme","priority":5}`).OK()
		lease := s.Take("q")
		s.Equal([]any{lease.Tenant, lease.Priority}, []any{"acme", 5})
	})
}

func TestEveryTicksAtAnIntervalAndTakesThePlaceOfCron(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		set(s, `{"name":"s","cron":"@daily","timezone":"Asia/Tokyo","queues":["q"]}`)
		s.Contains(s.Post("schedule/set", `{"name":"s","every":"7m"}`).OK().Body, `"cron":""`)
		time.Sleep(20 * time.Minute)
		s.Restart()
		set(s, `{"name":"s","every":"7m"}`)
		time.Sleep(5 * time.Minute)
		s.Equal(ticks(s, "q"), "00:04 00:11 00:18 00:25")
		s.Contains(s.Get("schedule/preview?every=7m&count=1").OK().Body, "T00:32:00")
		for fields, words := range map[string]string{
			`"every":"1500ms"`: "whole seconds", `"every":"0s"`: "above zero", `"every":"400d"`: "366d",
			`"every":"1m","cron":"@daily"`: "both", `"timezone":"Asia/Tokyo"`: "use cron", `"overlap":"queue"`: "overlap",
		} {
			s.Post("schedule/set", `{"name":"s",`+fields+`}`).Refused(client.CodeInvalid, words)
		}
		s.Equal(set(s, `{"name":"s","cron":"@daily"}`).Every, client.Duration(0))
	})
}

func TestOverlapSkipWaitsForTheSchedulesOwnLiveWork(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1h"}`)
		s.Set(`{"name":"other","topics":["reknock.delivery.dead"]}`)
		s.Publish(`{"id":"s@forged","entity":"schedule:s","queues":["other"],"payload":1}`)
		set(s, `{"name":"s","every":"1m","overlap":"skip","missed":"all","queues":["q"]}`)
		lease := s.Take("q")
		time.Sleep(210 * time.Second)
		s.Equal([]any{ticks(s, "q"), get(s, "s").Skipped, get(s, "s").Problem}, []any{"", 3, ""})
		s.Equal(len(s.Audit(client.AuditFilter{Action: "skip"})), 1)

		s.Nack(lease, `"kind":"permanent"`)
		time.Sleep(time.Minute)
		s.Equal(ticks(s, "q"), "00:05")

		act(s, "pause", "s").OK()
		time.Sleep(5 * time.Minute)
		act(s, "resume", "s").OK()
		s.Equal(ticks(s, "q"), "00:10")
	})
}
