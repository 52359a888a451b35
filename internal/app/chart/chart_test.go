package chart_test

import (
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func points(s *servertest.Server, query string) []client.Point {
	s.Helper()
	list := servertest.As[client.Chart](s.Get("chart/get?" + query)).Items
	for i := range list {
		list[i].At = client.Time{}
	}
	return list
}

func TestEachMinuteHasWhatHappenedInIt(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Set(`{"name":"other"}`)
		s.Post("provider/set", `{"name":"q","adaptive":false}`).OK()
		s.Fill("other", 7)
		s.Fill("q", 5)
		s.Publish(`{"queues":["q"],"payload":1,"deadline":"1999-01-01T00:00:00Z"}`)
		time.Sleep(10 * time.Second)
		leases := s.Due("q")
		s.Ack(leases[0])
		s.Ack(leases[1], `"outcome":"obsolete"`)
		s.Nack(leases[2], `"kind":"permanent"`)
		s.Nack(leases[3], `"retry_after":"100s"`)
		s.Nack(leases[4], `"kind":"throttled","retry_after":"1h"`)
		s.Restart() // at once, so these are written on the way out
		time.Sleep(2 * time.Minute)
		s.Ack(s.Take("q"))
		time.Sleep(5 * time.Second)

		first := client.Point{Published: 6, Attempts: 5, Failed: 2, Throttled: 1, Delivered: 1, Obsolete: 1, Expired: 1, Dead: 1, LongestWait: client.Duration(10 * time.Second)}
		third := client.Point{Attempts: 1, Delivered: 1, Recovered: 1, LongestWait: client.Duration(20 * time.Second)}
		s.Equal(points(s, "queue=q&span=4m"), []client.Point{{}, first, {}, third})
		s.Equal(points(s, "queue=q&span=1m&until=2000-01-01T00:00:59Z"), []client.Point{first})

		whole := points(s, "span=5m&step=5m")[0]
		s.Equal([]any{whole.Published, whole.Attempts, whole.LongestWait}, []any{13, 6, third.LongestWait})
		limited := s.With(s.Token(`{"name":"limited","scopes":["read"],"queues":["other"]}`))
		s.Equal(points(limited, "span=5m&step=5m"), []client.Point{{Published: 7}})
	})
}

func TestAChartHasOnlySoManyPoints(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Equal([]int{len(points(s, "")), len(points(s, "span=7d"))}, []int{60, limit.ChartPoints})
		s.Equal(len(points(s, "span=2m&step=2m&until=1969-12-31T23:59:00Z")), 1)
		s.Get("chart/get?span=7d&step=1m").Refused(client.CodeInvalid, "7m or more")
		s.Get("chart/get?step=90s").Refused(client.CodeInvalid, "whole minutes")
		s.Get("chart/get?span=8d").Refused(client.CodeInvalid, "span")
	})
}
