package dispatch_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/backup"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest/dump"
)

// flip changes a digit of each stored payload 1234 in a table, as a disk might.
func flip(s *servertest.Server, table string) {
	was, is := `x'31323334'`, `x'31323335'`
	if strings.HasPrefix(s.Options.DB, "postgres") {
		was, is = `'1234'`, `'1235'`
	}
	dump.Load(s, s.Options.DB, `UPDATE `+table+` SET payload = `+is+` WHERE payload = `+was+`;`)
}

func damaged(s *servertest.Server) []store.Flaw {
	report, err := backup.Check(s.Context(), s.Options.DB, func(string, int, int) {})
	s.Check(err)
	return report.Flaws
}

func TestADamagedPayloadIsNeverHandedOutAndCanBeCorrected(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const rule = "a payload matches its checksum"
		s.Set(`{"name":"q"}`)
		const event = `{"id":"e","queues":["q"],"order_key":"k","payload":1234}`
		id := s.Publish(event).Deliveries[0].ID
		s.Publish(`{"queues":["q"],"order_key":"k","payload":2}`)
		flip(s, "events")
		s.Equal(damaged(s), []store.Flaw{{Rule: rule, Count: 1, Examples: []string{"event e"}}})
		s.Get("delivery/payload/"+id).Refused(client.CodeWrongState, "checksum")
		s.Equal(s.Publish(event).Duplicate, true)

		next := s.Take("q")
		s.Equal(string(next.Payload), "2")
		s.Ack(next)
		d := s.Delivery(id)
		s.Equal([]any{d.State, d.Class, d.Attempts}, []any{client.State("dead"), "damaged_payload", 0})
		s.Contains(s.Logged(), "a stored payload is damaged")

		s.Act("correct", id, `"payload":1234`).OK()
		flip(s, "corrections")
		s.Act("replay", id).OK()
		s.Equal(len(s.Due("q")), 0)
		s.Equal(damaged(s)[0].Examples, []string{id})

		s.Act("correct", id, `"payload":1234`).OK()
		s.Act("replay", id).OK()
		s.Equal(string(s.Take("q").Payload), "1234")
		s.Equal(len(damaged(s)), 0)
	})
}

func TestDamagedHeadersAreNeverHandedOut(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		var ids []string
		for _, size := range []int{1, 100_000} {
			event := fmt.Sprintf(`{"id":"e%d","queues":["q"],"headers":{"account":"1234"},"payload":%q}`, size, strings.Repeat("x", size))
			ids = append(ids, s.Publish(event).Deliveries[0].ID)
		}
		s.Act("correct", ids[1], `"payload":1`).OK()
		dump.Load(s, s.Options.DB, `UPDATE events SET headers = '{"account":"1235"}';`)

		s.Equal([]any{len(s.Due("q")), s.Counts("q"), s.Delivery(ids[1]).Class}, []any{0, client.Counts{Dead: 2}, "damaged_headers"})
		s.Equal(damaged(s)[0].Examples, []string{"the headers of event e1", "the headers of event e100000"})
		s.Get("delivery/headers/"+ids[0]).Refused(client.CodeWrongState, "publish it again")
		s.Equal(s.Get("delivery/payload/"+ids[0]).OK().Body, `"x"`)

		s.Post("event/erase", `{"id":"e1","reason":"published again"}`).OK()
		s.Equal(damaged(s)[0].Examples, []string{"the headers of event e100000"})
	})
}

func TestALargePayloadIsVerifiedToo(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Publish(fmt.Sprintf(`{"queues":["q"],"payload":%q}`, strings.Repeat("x", 100_000)))
		dump.Load(s, s.Options.DB, `UPDATE events SET checksum = checksum + 1;`)
		s.Equal([]any{len(s.Due("q")), s.Counts("q")}, []any{0, client.Counts{Dead: 1}})
	})
}

func TestAScheduleWithADamagedPayloadPublishesNothingUntilThatIsSetAgain(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Post("schedule/set", `{"name":"s","cron":"* * * * *","queues":["q"],"payload":1234}`).OK()
		flip(s, "schedules")
		time.Sleep(90 * time.Second)
		s.Equal(s.Counts("q"), client.Counts{})
		s.Contains(s.Get("schedule/get/s").OK().Body, "checksum")
		s.Equal(damaged(s)[0].Examples, []string{"schedule s"})

		s.Post("schedule/set", `{"name":"s","timezone":"Europe/Paris"}`).Refused(client.CodeWrongState, "set its payload again")
		s.Post("schedule/set", `{"name":"s","payload":1234}`).OK()
		s.Equal(string(s.Take("q").Payload), "1234")
	})
}
