package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// heldMemory is all that Go has ever taken from the system. Unlike the resident size, it is the same under the race detector.
const heldMemory = "go_memstats_sys_bytes"

func TestMemoryStaysBoundedUnderOverload(t *testing.T) {
	t.Parallel()
	c := gather(newNode(t, storetest.SQLite.New(t)), crowdSize{polls: 500, slow: 3, publishers: 200})
	for (c.refused.Load() < 50 || c.accepted.Load() < 5) && !t.Failed() {
		c.ackOne()
	}
	c.disperse()
	// Between them, they offer 800 MB at any moment.
	if held := c.metric(heldMemory); held > 600e6 {
		t.Errorf("the server took %.0f MB", held/1e6)
	}
}

// BenchmarkOverload has one worker ack for 30 s, among ever more publishers of 4 MiB batches.
func BenchmarkOverload(b *testing.B) {
	for _, publishers := range []int{0, 20, 200, 2000} {
		b.Run(fmt.Sprint(publishers), func(b *testing.B) {
			c := gather(newNode(b, storetest.SQLite.New(b)), crowdSize{polls: 10_000, slow: 1000, publishers: publishers})
			var took []float64
			most := 0.0
			for end := time.Now().Add(30 * time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
				took, most = append(took, c.ackOne().Seconds()*1000), max(most, c.metric("process_resident_memory_bytes"))
			}
			c.disperse()
			slices.Sort(took)
			for unit, value := range map[string]float64{
				"resident-MB": most / 1e6, "ack-median-ms": took[len(took)/2], "ack-worst-ms": took[len(took)-1],
				"accepted": float64(c.accepted.Load()), "refused": float64(c.refused.Load()),
			} {
				b.ReportMetric(value, unit)
			}
		})
	}
}

type crowdSize struct{ polls, slow, publishers int }

// crowd is more clients than a server can serve.
type crowd struct {
	*node
	leases            []client.Lease
	accepted, refused atomic.Int64 // batches
	disperse          func()
}

func gather(n *node, size crowdSize) *crowd {
	c := &crowd{node: n}
	for _, name := range []string{"q", "idle", "flooded"} {
		_, err := n.SetQueue(n.Context(), client.QueueSettings{Name: name, Lease: client.Duration(5 * time.Minute)})
		n.check(err)
	}
	for range 5 {
		n.check(publishBatch(n.Context(), n.Client))
	}
	var err error
	c.leases, err = n.Consume(n.Context(), client.ConsumeRequest{Queue: "q", Max: limit.Batch})
	n.check(err)

	ctx, cancel := context.WithCancel(n.Context())
	var clients sync.WaitGroup
	c.disperse = func() { cancel(); clients.Wait() }
	n.Cleanup(c.disperse)
	spawn := func(count int, route, body string, behave func(net.Conn, []byte) (again bool)) {
		request := append(headOf(route, len(body)), body...)
		for range count {
			conn := n.dial(ctx)
			clients.Go(func() {
				for behave(conn, request) && ctx.Err() == nil {
					conn.Close()
					conn = n.dial(ctx)
				}
			})
		}
	}
	spawn(size.polls, "queue/consume", `{"queue":"idle","wait":"60s"}`, func(conn net.Conn, request []byte) bool { _, _ = conn.Write(request); return false })
	event := `{"queues":["flooded"],"payload":"` + strings.Repeat("x", 4<<10) + `"}`
	batch := `{"events":[` + strings.Repeat(event+",", limit.Batch-1) + event + `]}`
	spawn(size.publishers, "event/publish-batch", batch, c.flood)
	spawn(size.slow, "event/publish-batch", batch, func(conn net.Conn, request []byte) bool { _, _ = conn.Write(request[:3<<20]); return false })
	return c
}

// flood listens only once it has sent a request, and sends the next at once, whatever Retry-After says.
func (c *crowd) flood(conn net.Conn, request []byte) (again bool) {
	for answers := bufio.NewReader(conn); ; {
		_, _ = conn.Write(request)
		switch status := statusFrom(answers); status {
		case http.StatusOK:
			c.accepted.Add(1)
		case http.StatusTooManyRequests:
			c.refused.Add(1)
		case 0:
			return true
		default:
			c.Error("a batch was answered with", status)
		}
	}
}

// ackOne goes round the leases, since an ack may be repeated.
func (c *crowd) ackOne() time.Duration {
	start, lease := time.Now(), c.leases[0]
	c.leases = append(c.leases[1:], lease)
	_, err := c.Settle(c.Context(), client.Ack{Receipt: lease.Receipt})
	c.check(err)
	return time.Since(start)
}

func TestARequestWithoutEndIsRefused(t *testing.T) {
	t.Parallel()
	n := newNode(t, storetest.SQLite.New(t))
	spaces := strings.Repeat(" ", 1<<16)
	const start = "POST /v1/event/publish HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer " + servertest.Token + "\r\n"
	for _, endless := range []struct {
		start, again string
		want         int
	}{
		{string(headOf("event/publish", 1<<40)), spaces, http.StatusRequestEntityTooLarge},
		{start + "Transfer-Encoding: chunked\r\n\r\n", "10000\r\n" + spaces + "\r\n", http.StatusRequestEntityTooLarge},
		{start + "Name: x", spaces, http.StatusRequestHeaderFieldsTooLarge},
	} {
		conn := n.dial(t.Context())
		go func() {
			for _, err := io.WriteString(conn, endless.start); err == nil; {
				_, err = io.WriteString(conn, endless.again)
			}
		}()
		if status := statusFrom(bufio.NewReader(conn)); status != endless.want {
			t.Errorf("the answer was %d to %q", status, endless.start)
		}
		conn.Close()
	}
	if held := n.metric(heldMemory); held > 150e6 {
		t.Errorf("the server took %.0f MB", held/1e6)
	}
}

func (n *node) dial(ctx context.Context) net.Conn {
	conn, err := net.Dial("tcp", n.address)
	n.check(err)
	context.AfterFunc(ctx, func() { conn.Close() })
	return conn
}

func headOf(route string, length int) []byte {
	return fmt.Appendf(nil, "POST /v1/%s HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", route, servertest.Token, length)
}

// statusFrom returns 0 if the connection has ended.
func statusFrom(answers *bufio.Reader) int {
	response, err := http.ReadResponse(answers, nil)
	if err != nil {
		return 0
	}
	defer response.Body.Close() // which reads it to its end
	return response.StatusCode
}
