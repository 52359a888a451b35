package recovery_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func list(s *servertest.Server, route string) (ids []string, next string) {
	s.Helper()
	page := servertest.As[client.List[client.Delivery]](s.Get(route))
	for _, d := range page.Items {
		ids = append(ids, d.ID)
	}
	return ids, page.NextCursor
}

func TestFiltersAreJoinedByAnd(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","topics":["t"]}`)
		s.Set(`{"name":"sibling","topics":["t"]}`)
		var dead, pending []string
		for i, failure := range []string{`"class":"a"`, `"class":"b","maybe_sent":true`, `"class":"a"`} {
			time.Sleep(time.Minute)
			p := s.Publish(fmt.Sprintf(`{"id":"e%d","entity":"n%d","topic":"t","payload":1}`, i, i/2))
			s.Nack(s.Take("q"), `"kind":"permanent"`, failure)
			dead, pending = append(dead, p.Deliveries[0].ID), append(pending, p.Deliveries[1].ID)
		}
		between := client.Time(time.Now().Add(-30 * time.Second)).String()
		for route, want := range map[string][]string{
			"queue/dlq/list/q":                                           {dead[2], dead[1], dead[0]},
			"queue/dlq/list/q?class=a":                                   {dead[2], dead[0]},
			"queue/dlq/list/q?class=a&entity=n0":                         {dead[0]},
			"queue/dlq/list/q?maybe_sent=true":                           {dead[1]},
			"queue/dlq/list/q?maybe_sent=false":                          {dead[2], dead[0]},
			"queue/dlq/list/q?event_id=e1":                               {dead[1]},
			"queue/dlq/list/q?event_id=none":                             nil,
			"queue/dlq/list/q?dead_after=" + between:                     {dead[2]},
			"queue/dlq/list/q?dead_before=" + between:                    {dead[1], dead[0]},
			"queue/dlq/list/q?delivery_ids=" + dead[0] + "," + dead[2]:   {dead[2], dead[0]},
			"queue/dlq/list/sibling?delivery_ids=" + dead[0]:             nil,
			"delivery/list?event_id=e0":                                  {pending[0], dead[0]},
			"delivery/list?entity=n0&state=pending":                      {pending[1], pending[0]},
			"delivery/list?key=" + s.Delivery(dead[1]).Key:               {dead[1]},
			"delivery/list?state=pending&key=" + s.Delivery(dead[1]).Key: nil,
			"delivery/list?key=" + s.Delivery(dead[1]).Key[:35] + "!":    nil,
			"delivery/list?key=junk":                                     nil,
			"delivery/list?queue=q&class=b":                              {dead[1]},
			"delivery/list?class=a%00":                                   nil,
			"delivery/list?entity=%ff":                                   nil,
		} {
			got, _ := list(s, route)
			s.Equal([]any{route, got}, []any{route, want})
		}
	})
}

// Each combination is answered from another index, or through another condition on one.
func TestEveryCombinationOfFiltersFindsWhatMatches(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for _, queue := range []string{"a", "b", "c"} {
			s.Set(`{"name":"` + queue + `","topics":["t"],"retry":{"base":"1h"}}`)
		}
		for i := range 8 {
			s.Publish(fmt.Sprintf(`{"id":"e%d","entity":"n%d","topic":"t","payload":1}`, i, i%2))
			for _, queue := range []string{"a", "b", "c"} {
				lease := s.Take(queue)
				s.Nack(lease, fmt.Sprintf(`"class":"c%d"`, i/4), []string{`"kind":"permanent"`, `"kind":"transient"`}[min(i%3, 1)])
				if i%3 == 2 {
					s.Act("replay", lease.DeliveryID).OK()
					s.Ack(s.Take(queue))
				}
			}
		}
		all := servertest.All(s, s.Client.Deliveries(s.Context(), client.DeliveryFilter{}))
		limited := s.With(s.Token(`{"name":"ab","scopes":["read"],"queues":["a","b"]}`))
		for n := range 16 * 4 {
			given := func(bit int, value string) string { return []string{"", value}[n>>bit&1] }
			f := client.DeliveryFilter{
				Queue: given(0, "a"), Class: given(1, "c0"), Entity: given(2, "n0"), EventID: given(3, "e2"),
				State: []client.State{"", "dead", "delivered", "retrying"}[n>>4],
			}
			want := slices.DeleteFunc(slices.Clone(all), func(d client.Delivery) bool {
				return d.Queue == "c" || f != client.DeliveryFilter{
					Queue: given(0, d.Queue), Class: given(1, d.Class), Entity: given(2, d.Entity), EventID: given(3, d.EventID),
					State: client.State([]string{"", string(d.State)}[min(n>>4, 1)]),
				}
			})
			s.Equal(fmt.Sprint(f, servertest.All(s, limited.Client.Deliveries(s.Context(), f))), fmt.Sprint(f, want))
		}
	})
}

func TestPagingThroughADLQThatIsBeingRedriven(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","max_redrives":100}`)
		var stay []string
		for range 5 {
			stay = append(stay, bury(s, 10, "stays")...)
			bury(s, 10, "moves")
		}
		seen := map[string]int{}
		for page, next := list(s, "queue/dlq/list/q?limit=7"); ; page, next = list(s, "queue/dlq/list/q?limit=7&cursor="+next) {
			for _, id := range page {
				if seen[id]++; seen[id] > 1 {
					s.Errorf("%s is shown twice", id)
				}
			}
			if next == "" {
				break
			}
			time.Sleep(time.Second)
			s.Redrive("q", `"class":"moves","limit":9`)
			s.Kill("q", "moves")
		}
		s.Equal(slices.DeleteFunc(stay, func(id string) bool { return seen[id] > 0 }), []string{})
	})
}

func TestPagingThroughDeliveriesAsTheyFinish(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		want := s.Fill("q", 30)
		slices.Reverse(want)
		got, next := list(s, "delivery/list?limit=10")
		for next != "" {
			for range 8 {
				s.Ack(s.Take("q"))
			}
			var page []string
			page, next = list(s, "delivery/list?limit=10&cursor="+next)
			got = append(got, page...)
		}
		s.Equal(got, want)
	})
}

func TestBadQueriesAreRefused(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Fill("q", 2)
		_, otherList := list(s, "delivery/list?limit=1")
		for route, cause := range map[string]string{
			"delivery/list?limit=1001":              "limit",
			"delivery/list?limit=ten":               "limit",
			"delivery/list?state=done":              "state",
			"delivery/list?qeue=q":                  "qeue",
			"delivery/list?queue=a&queue=b":         "queue",
			"delivery/list?queue=a;b":               "percent-encode",
			"delivery/list?cursor=junk":             "cursor",
			"queue/dlq/list/q?cursor=" + otherList:  "cursor",
			"queue/dlq/list/q?dead_after=yesterday": "dead_after",
			"event/get":                             "id",
		} {
			s.Get(route).Refused(client.CodeInvalid, cause)
		}
		for _, route := range []string{
			"delivery/get/dlv_999", "delivery/get/junk", "event/get?id=e", "event/get?id=%00", "redrive/get/r%ff", "queue/dlq/list/%00",
		} {
			s.Get(route).Refused(client.CodeNotFound)
		}
		s.Equal(s.Get("queue/dlq/list/q").Body, `{"items":[]}`+"\n")
	})
}

func TestGroupsFoldTheErrorsOfEachClass(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		ids := s.Fill("q", 11)
		s.Nack(s.Take("q"), `"kind":"permanent","class":"a","maybe_sent":true`)
		for i, text := range []string{"a", "b", "c", "d", "e", "no user %d", "no user %d", "order %d is locked", "no user %d", "order %d is locked"} {
			time.Sleep(time.Minute)
			s.Nack(s.Take("q"), `"kind":"permanent","class":"b"`, `"error":"`+strings.ReplaceAll(text, "%d", fmt.Sprint(i*i*i))+`"`)
		}
		groups := servertest.All(s, s.Client.Groups(s.Context(), "q", client.Selector{}))
		var got []string
		for _, g := range groups {
			got = append(got, fmt.Sprint(g.Class, " ", g.Count, " ", g.MaybeSent, " ", g.OldestAge, " ", g.NewestAt.Std().Sub(g.OldestAt.Std()), " ", len(g.Errors)))
		}
		s.Equal(got, []string{"b 10 0 9m 9m0s 5", "a 1 1 10m 0s 1"})
		s.Equal(groups[0].Errors[:2], []client.ErrorCount{
			{Text: "no user #", Count: 3, DeliveryID: ids[9], ErrorGroup: s.Delivery(ids[9]).ErrorGroup},
			{Text: "order # is locked", Count: 2, DeliveryID: ids[10], ErrorGroup: s.Delivery(ids[10]).ErrorGroup},
		})

		first := servertest.As[client.List[client.Group]](s.Get("queue/dlq/groups/q?limit=1"))
		second := servertest.As[client.List[client.Group]](s.Get("queue/dlq/groups/q?limit=1&cursor=" + first.NextCursor))
		s.Equal([]any{second.Items[0], first.Items[0], second.NextCursor}, []any{groups[0], groups[1], ""})
		s.Equal(servertest.As[client.List[client.Group]](s.Get("queue/dlq/groups/q?maybe_sent=true")).Items, groups[1:])
	})
}

func TestADeliverySaysWhatItWaitsForAndUntilWhen(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id := s.Publish(`{"queues":["q"],"payload":1,"delay":"1m"}`).Deliveries[0].ID
		expect := func(cause string, in time.Duration, words string) {
			s.Helper()
			why := s.Delivery(id).Why
			s.Equal([]any{why.Cause, max(time.Until(why.Until.Std()), 0)}, []any{cause, in})
			s.Contains(why.Text, words)
		}
		expect("delayed", time.Minute, "publisher")
		s.Fill("q", 2)
		time.Sleep(time.Minute)
		expect("behind", 0, "2 others")
		s.Ack(s.Take("q"))
		s.Ack(s.Take("q"))
		expect("due", 0, "worker")
		lease := s.Take("q")
		expect("running", 2*time.Minute, "attempt 1")
		s.Settle("release", lease, `"delay":"5s"`).OK()
		expect("delayed", 5*time.Second, "handed it back")
		s.Nack(s.Take("q"), `"kind":"throttled","class":"http_429","retry_after":"1h"`)
		expect("backing_off", time.Hour, "throttled, http_429")
		s.Post("queue/pause/q", `{"reason":"r"}`).OK()
		expect("queue_paused", 0, "queue q")
		s.Post("queue/resume/q", `{"reason":"r"}`).OK()
		s.Act("pause", id).OK()
		s.Get("delivery/payload/" + id).OK()
		expect("paused", 0, "resumes")
		s.Equal(s.Delivery(id).LastChange.Action, "pause")
		s.Act("resume", id).OK()
		time.Sleep(time.Hour)
		s.Kill("q", "bug")
		expect("dead", 0, "permanent")
		s.Redrive("q", `"limit":1`)
		s.Fill("q", 1)
		expect("behind", 0, "one other, since redriven")
		s.Act("cancel", id).OK()
		s.Equal(s.Delivery(id).Why, (*client.Why)(nil))
	})
}
