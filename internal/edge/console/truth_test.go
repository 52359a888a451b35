package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestARedriveSaysWhatBecameOfEachDelivery(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		v := signIn(s, servertest.Token)
		s.Publish(fmt.Sprintf(`{"queues":["q"],"payload":1,"deadline":%q}`, client.Time(time.Now().Add(time.Minute))))
		ids := die(s, 2, "timeout")
		plan := s.Redrive("q", `"limit":3,"dry_run":true`).ID
		time.Sleep(2 * time.Minute)
		s.Act("resolve", ids[1]).OK()
		s.Post("queue/pause/q", `{"reason":"r"}`).OK()
		v.open("/redrives/" + plan).says("Queue q is paused").follow("Confirm").says("Queue q is paused").submit()
		s.Act("cancel", ids[2]).OK()
		v.open("/redrives/" + plan).says("It is done: 3 selected, 1 released, 0 delivered, 0 failed, 0 duplicate, 1 cancelled, 1 not sent, being past the deadline, 1 changed by someone else first.")

		s.Post("queue/resume/q", `{"reason":"r"}`).OK()
		die(s, 2, "other")
		stopped := s.Redrive("q", `"limit":2,"class":"other","canary":1`).ID
		s.Nack(s.Take("q"), `"class":"again"`, `"error":"it is still broken"`)
		time.Sleep(time.Second)
		page := v.open("/redrives/"+stopped).says("since a canary failed", "failed (again): it is still broken", "1 is being retried")
		s.Contains(page.text("#audit tbody tr:first-child"), "reknock stop")
		s.Equal([]string{page.text("[data-key=Failed] dd"), v.open("/redrives").text("tr:first-child [data-label=Failed]")}, []string{"1", "1"})
	})
}

func TestAProviderThatIsDownWithNothingDueShowsNoWaitThatIsOver(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id, v := s.Fill("q", 6)[0], signIn(s, servertest.Token)
		for _, lease := range s.Due("q") {
			s.Nack(lease, `"kind":"unavailable"`, `"retry_after":"2m"`)
		}
		time.Sleep(13 * time.Second)
		v.open("/deliveries/"+id).says("provider q is down", "The wait ends in 107s")
		v.open("/providers/q").says("once work is due").follow("Probe now").submit("reason", "r").says("This called nothing", "1m47s")
	})
}

func TestAnEventShowsHowEachDeliveryEndedAndIsFoundBeforeItsNotices(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for _, queue := range []string{`"resolved"`, `"cancelled"`, `"doubt"`, `"brief","retention":"1s"`} {
			s.Set(`{"topics":["t"],"name":` + queue + `}`)
		}
		s.Set(`{"name":"deaths","topics":["reknock.delivery.*"]}`)
		e := s.Publish(`{"id":"e","topic":"t","entity":"order:1","payload":1}`)
		s.Drain("brief")
		s.Kill("resolved", "c")
		s.Nack(s.Take("doubt"), `"kind":"permanent"`, `"maybe_sent":true`)
		s.Drain("deaths")
		s.Post("delivery/resolve/"+in(e, "resolved"), `{"reason":"they have it"}`).OK()
		s.Post("delivery/cancel/"+in(e, "cancelled"), `{"reason":"withdrawn"}`).OK()
		time.Sleep(time.Hour)
		page := signIn(s, servertest.Token).open("/search?q=order:1").is(http.StatusOK, "/event?id=e")
		for queue, words := range map[string][]string{
			"resolved": {"delivered resolved", "resolve by admin", "they have it"}, "cancelled": {"cancel by admin", "withdrawn"},
			"doubt": {"maybe sent", "ask the provider about key_"}, "brief": {"brief", "removed after the queue's retention"},
		} {
			s.Contains(page.text("section[data-key="+in(e, queue)+"]"), words...)
		}
	})
}

func TestAChartShowsThrottles(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Fill("q", 2)
		for _, lease := range s.Due("q") {
			s.Nack(lease, `"kind":"throttled"`)
		}
		time.Sleep(10 * time.Second)
		s.Equal(signIn(s, servertest.Token).open("/queues/q").texts("figcaption p")[0], "2 attempts were throttled.")
	})
}

func TestAPausedScheduleListsWhatAResumeSendsAtOnce(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		v, sent := signIn(s, servertest.Token), 0
		for settings, want := range map[string]int{`"missed":"all"`: 8, `"missed":"latest"`: 1, `"missed":"skip"`: 0, `"missed":"all","overlap":"skip"`: 1} {
			s.Post("schedule/set", `{"name":"s","every":"1m","queues":["q"],`+settings+`}`).OK()
			s.Post("schedule/pause/s", `{"reason":"r"}`).OK()
			time.Sleep(8*time.Minute + 30*time.Second)
			page := v.open("/schedules/s")
			form := page.follow("Resume")
			s.Equal([]any{page.Find("#ticks .badge").Length(), strings.Contains(form.text("main"), fmt.Sprintf("sends %d missed", want))}, []any{min(want, 6), want > 0})
			form.submit("reason", "r")
			time.Sleep(time.Second)
			s.Drain("q")
			sent += want
			s.Equal(s.Counts("q").Delivered, sent)
			s.Post("schedule/delete/s", `{"reason":"r"}`).OK()
			time.Sleep(29 * time.Second)
		}
	})
}

func TestNamesAreFoundAndAddressesAreReadAsPeoplePasteThem(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		setScene(s)
		s.Publish(`{"id":"unheard","topic":"nobody","entity":"order:9","allow_unrouted":true,"payload":1}`)
		s.Publish(`{"id":"padded","queues":["email"],"entity":"render ","payload":1}`)
		v := signIn(s, servertest.Token)
		for text, address := range map[string]string{"digest": "/schedules/digest", "carrier\u00a0": "/providers/carrier", "order:9": "/event?id=unheard"} {
			v.open("/search?q="+url.QueryEscape(text)).is(http.StatusOK, address)
		}
		s.Equal(v.open("/?utm_source=x").is(http.StatusOK, "").text("#ignored"), "")
		v.open("/dlq?class=invalid_phone+").says("10 dead that match")
		s.Equal(v.open("/event?id=padded").follow("render").text("tbody a[href^='/event']"), "padded")
	})
}

func TestAnEventsFormAndAQueuesAreRefusedOnceTheyShowSomethingElse(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		const event = `{"queues":["q"],"entity":"seat:7","payload":1}`
		s.Publish(event)
		v := signIn(s, servertest.Token)
		cancel, pause := v.open("/entity/cancel?id=seat:7").says("1 live or dead delivery"), v.open("/queue/pause?id=q")
		s.Publish(event)
		s.Post("queue/pause/q", `{"reason":"r"}`).OK()
		id := s.Publish(`{"id":"e","queues":["q"],"payload":1}`).Deliveries[0].ID
		move := v.open("/event/reschedule?id=e")
		s.Post("event/reschedule", `{"id":"e","delay":"1h"}`).OK()
		move.submit("delay", "0s", "reason", "r").is(http.StatusConflict, "").says("last moved by admin")
		s.Equal(time.Until(s.Delivery(id).NextAttemptAt.Std()), time.Hour)
		cancel.submit("reason", "r").is(http.StatusConflict, "").says("2 live or dead deliveries").submit().says("2 deliveries are cancelled")
		pause.submit("reason", "r").is(http.StatusConflict, "").says("is paused now").submit().says("Nothing has changed")
	})
}

func TestAFormTooLargeToCarryThroughASignInSaysHowToKeepIt(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		stranger(s).send(http.MethodPost, "/delivery/correct?id=dlv_1", url.Values{"payload": {strings.Repeat("1", limit.Carried)}}).
			is(http.StatusUnauthorized, "").says("another tab")
	})
}
