package recovery_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/server/servertest"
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
			"queue/dlq/list/q":                                         {dead[2], dead[1], dead[0]},
			"queue/dlq/list/q?class=a":                                 {dead[2], dead[0]},
			"queue/dlq/list/q?class=a&entity=n0":                       {dead[0]},
			"queue/dlq/list/q?maybe_sent=true":                         {dead[1]},
			"queue/dlq/list/q?maybe_sent=false":                        {dead[2], dead[0]},
			"queue/dlq/list/q?event_id=e1":                             {dead[1]},
			"queue/dlq/list/q?event_id=none":                           nil,
			"queue/dlq/list/q?dead_after=" + between:                   {dead[2]},
			"queue/dlq/list/q?dead_before=" + between:                  {dead[1], dead[0]},
			"queue/dlq/list/q?delivery_ids=" + dead[0] + "," + dead[2]: {dead[2], dead[0]},
			"queue/dlq/list/sibling?delivery_ids=" + dead[0]:           nil,
			"delivery/list?event_id=e0":                                {pending[0], dead[0]},
			"delivery/list?entity=n0&state=pending":                    {pending[1], pending[0]},
			"delivery/list?queue=q&class=b":                            {dead[1]},
			"delivery/list?class=a%00":                                 nil,
			"delivery/list?entity=%ff":                                 nil,
		} {
			got, _ := list(s, route)
			s.Equal([]any{route, got}, []any{route, want})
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
