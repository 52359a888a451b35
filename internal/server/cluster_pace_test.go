package server_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

const pushQueue = `{"name":"q","push":{"webhook":{"url":"http://127.0.0.1/","timeout":"5m"}}}`

// gatedSender counts its calls, and answers each once it may.
type gatedSender struct {
	calls, running, tooMany atomic.Int64
	may                     chan struct{}
}

func (s *gatedSender) Send(context.Context, dispatch.Push) connector.Result {
	s.calls.Add(1)
	if s.running.Add(1) > limit.Pushes {
		s.tooMany.Add(1)
	}
	defer s.running.Add(-1)
	<-s.may
	return connector.Result{}
}

func TestNodesShareTheLimitOnPushesAndMakeNoneTwice(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		const n = 500
		sender := &gatedSender{may: make(chan struct{})}
		open := sync.OnceFunc(func() { close(sender.may) })
		defer open()
		a.Options.Sender, b.Options.Sender = sender, sender
		b.Stop()
		a.Restart()
		a.Set(pushQueue)
		a.Fill("q", n/2)
		a.Eventually("the first pushes", func() bool { return sender.calls.Load() >= limit.Pushes })
		b.Start() // it looks at the queue as it starts, and again for these
		b.Fill("q", n/2)
		open()
		a.Stop()
		b.Eventually("the other node to finish", func() bool { return b.Counts("q") == client.Counts{Delivered: n} })
		b.Equal([]int64{sender.calls.Load(), sender.tooMany.Load()}, []int64{n, 0})
	})
}

func TestThreeNodesLearnOneRate(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		const n = 300
		provider := &servertest.Bucket{Rate: 100, Burst: 10}
		nodes := []*servertest.Server{servertest.Node(t, db), servertest.Node(t, db), servertest.Node(t, db)}
		for _, s := range nodes {
			s.Options.Sender = provider
			s.Restart()
		}
		nodes[0].Set(pushQueue)
		nodes[1].Fill("q", n)
		nodes[2].Eventually("all to be delivered", func() bool { return nodes[2].Counts("q") == client.Counts{Delivered: n} })
		if calls := len(provider.Calls()); calls > limit.Pushes+n*6/5 {
			t.Errorf("%d calls for %d deliveries", calls, n)
		}
	})
}

func TestNodesThatRaceKeepToOneCapAndOneOrder(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		const keys, each = 4, 15
		a.Set(`{"name":"q"}`)
		a.Post("provider/set", `{"name":"q","max_in_flight":3}`).OK()
		var mu sync.Mutex
		var running []byte
		var done [keys][]byte
		var acked atomic.Int64
		race(keys, []*servertest.Server{a, b}, func(s *servertest.Server, i int) {
			for n := 0; i < keys && n < each; n++ {
				s.Publish(fmt.Sprintf(`{"queues":["q"],"order_key":"%d","payload":"%[1]d%c"}`, i, 'a'+n))
			}
			for giveUp := time.Now().Add(time.Minute); i >= keys && acked.Load() < keys*each && time.Now().Before(giveUp); {
				for _, lease := range servertest.As[client.Leases](s.Post("queue/consume", `{"queue":"q","wait":"50ms"}`)).Items {
					key := lease.Payload[1] - '0'
					mu.Lock()
					s.Equal(len(running) < 3 && !slices.Contains(running, key), true)
					running, done[key] = append(running, key), append(done[key], lease.Payload[2])
					mu.Unlock()
					s.Delivery(lease.DeliveryID) // which takes a while, as work does
					mu.Lock()
					running = slices.DeleteFunc(running, func(k byte) bool { return k == key })
					mu.Unlock()
					s.Ack(lease)
					acked.Add(1)
				}
			}
		})
		for _, order := range done {
			a.Equal(string(order), "abcdefghijklmno")
		}
	})
}
