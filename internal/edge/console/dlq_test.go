package console_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func die(s *servertest.Server, n int, class string) []string {
	s.Fill("q", n)
	return s.Kill("q", class)
}

func TestTheDLQIsGroupedFilteredAndPaged(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		many := die(s, 70, "timeout")
		time.Sleep(time.Hour)
		few := die(s, 3, "invalid_phone")
		v := signIn(s, servertest.Token)
		const rows = "#selection tbody td:nth-child(2)"

		all := v.open("/dlq").follow("q").says("73 dead")
		s.Equal(all.text("#groups td:first-child, #groups td:last-child"), "timeout|70|invalid_phone|3")
		first := all.follow("timeout").is(http.StatusOK, "/dlq/q?class=timeout").says("70 dead that match")
		s.Equal(slices.Sorted(slices.Values(append(first.texts(rows), first.follow("Next page").texts(rows)...))), slices.Sorted(slices.Values(many)))

		// As the filter sends it without a script: with blank fields, and a time that has no zone.
		later := v.open("/dlq/q?class=&entity=&dead_after=" + time.Now().UTC().Add(-time.Minute).Format("2006-01-02T15:04"))
		s.Equal(slices.Sorted(slices.Values(later.texts(rows))), slices.Sorted(slices.Values(few)))
		v.open("/dlq/q?class=other").says("Nothing that is dead matches")
		v.open("/dlq/q?clas=timeout").says("no filter clas", "73 dead")
	})
}

func TestARedriveIsPreviewedConfirmedAndStopped(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","max_redrives":1}`)
		die(s, 2, "timeout")
		s.Redrive("q", `"limit":2`)
		s.Eventually("the redriven to die again", func() bool { s.Kill("q", "timeout"); return s.Counts("q").Dead == 2 })
		die(s, 10, "timeout")
		die(s, 4, "other")

		form := signIn(s, servertest.Token).open("/queue/dlq/redrive?id=q&class=timeout").says("12 dead deliveries")
		form = form.submit("reason", "it is fixed", "canary", "2", "rate", "fast").is(http.StatusUnprocessableEntity, "").says("rate")
		plan := form.submit("rate", "").says("10 deliveries of queue q", "Nothing has changed yet", "2 refused", "it is fixed")
		s.Equal(s.Counts("q").Dead, 16)

		running := plan.follow("Confirm").submit().is(http.StatusOK, plan.address).says("waiting for its canary")
		s.Ack(s.Take("q"))
		stopped := running.follow("Stop").submit("reason", "not now").says("stays dead", "not now")
		s.Equal(stopped.text(".tally div"), "Delivered1|Failed0|Under way1|Not released8")
		s.Equal(s.Counts("q"), client.Counts{Delivered: 1, Retrying: 1, Dead: 14})
		s.Nack(s.Take("q"))
		s.Equal(plan.v.open(plan.address).text(".tally div"), "Delivered1|Failed1|Not released8")
	})
}

func TestADismissalTakesOnlyWhatItsFormShowed(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		ids, v := die(s, 5, "timeout"), signIn(s, servertest.Token)
		v.open("/queue/dlq/dismiss?id=q&delivery_ids="+ids[0]+"&delivery_ids="+ids[3]).says("2 dead deliveries").submit("reason", "r").says("2 deliveries are dismissed")
		s.Equal([]client.State{s.Delivery(ids[3]).State, s.Delivery(ids[1]).State}, []client.State{client.StateDismissed, client.StateDead})

		form := v.open("/queue/dlq/dismiss?id=q&class=timeout").says("3 dead deliveries")
		s.Act("resolve", ids[1]).OK()
		time.Sleep(time.Second)
		newcomer := die(s, 1, "timeout")[0]
		form.submit("reason", "r").is(http.StatusConflict, "").says("2 are still dead").submit().is(http.StatusOK, "/dlq/q?class=timeout").says("2 deliveries are dismissed")
		s.Equal(s.Delivery(newcomer).State, client.StateDead)
		s.Equal(v.open("/dlq/q?delivery_ids="+newcomer).Find("[type=hidden][name=delivery_ids]").AttrOr("value", ""), newcomer)

		form = v.open("/queue/dlq/dismiss?id=q")
		time.Sleep(time.Second)
		die(s, 2, "timeout")
		form.submit("limit", "9").says("reason is required", "1 dead delivery").submit("reason", "r").says("1 delivery is dismissed")

		fixed := die(s, 1, "fixable")[0]
		form = v.open("/queue/dlq/dismiss?id=q&class=fixable")
		s.Act("correct", fixed, `"payload":2`).OK()
		form.submit("reason", "r").is(http.StatusConflict, "").says(fixed + " has been corrected")

		v.open("/queue/dlq/dismiss?id=q&class=other").is(http.StatusNotFound, "").says("Nothing that is dead")
		hidden := "/queue/dlq/redrive?id=q&rate=1/h"
		v.send(http.MethodPost, hidden, fields(v, hidden)).is(http.StatusUnprocessableEntity, "").says("rate")
	})
}
