package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

const smallEvent = `{"queues":["q"],"payload":1}`

var ordinaryEvent, largeEvent = smallEvent + strings.Repeat(" ", limit.Payload), smallEvent + strings.Repeat(" ", 2*limit.Payload)

// onSQLite is for a crowd, which takes its time, and is turned away before the store would matter.
func onSQLite(t *testing.T, test func(*servertest.Server)) {
	t.Parallel()
	servertest.RunOn(t, storetest.SQLite.New(t), test)
}

// begin sends the head of a request and a part of its body, and reads nothing.
func begin(s *servertest.Server, route string, announced int, part string) net.Conn {
	conn := s.Dial()
	_, err := fmt.Fprintf(conn, "%sContent-Length: %d\r\n\r\n%s", headOf(route), announced, part)
	s.Check(err)
	return conn
}

func headOf(route string) string {
	return "POST /v1/" + route + " HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer " + servertest.Token + "\r\n"
}

func statusOn(s *servertest.Server, conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	s.Check(err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestAFloodOfPublishersIsTurnedAwayAndKeepsNoAckOut(t *testing.T) {
	for name, flood := range map[string]struct {
		clients, sent int
		next          string
	}{
		"many":  {limit.Publishing.Requests, 0, smallEvent},
		"large": {limit.Publishing.Bytes / (8 << 20), 3 << 20, largeEvent},
	} {
		t.Run(name, func(t *testing.T) {
			onSQLite(t, func(s *servertest.Server) {
				s.Set(`{"name":"q"}`)
				s.Publish(smallEvent)
				for range flood.clients {
					go io.Copy(io.Discard, begin(s, "event/publish", flood.sent+1<<20, strings.Repeat(" ", flood.sent))) //nolint:errcheck // it ends with the connection
				}
				synctest.Wait()

				refused := s.Post("event/publish", flood.next)
				refused.Refused(client.CodeOverloaded, "has not acted")
				s.Equal(refused.Header.Get("Retry-After"), "1")
				s.Ack(s.Take("q"))
				s.Equal(s.Counts("q"), client.Counts{Delivered: 1})
				s.Equal(s.Metric(`reknock_overloaded_total{lane="publish"}`), 1.0)

				time.Sleep(limit.Stall + time.Second)
				s.Publish(flood.next)
			})
		})
	}
}

func TestToAnnounceALargeBodyKeepsNobodyOut(t *testing.T) {
	onSQLite(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		for range 100 {
			begin(s, "event/publish", limit.Request, "{")
		}
		synctest.Wait()
		s.Publish(largeEvent)
	})
}

func TestLargeRequestsKeepNoSmallerOneOut(t *testing.T) {
	onSQLite(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		for range 2 {
			begin(s, "event/publish", limit.Request, strings.Repeat(" ", 9<<20))
		}
		synctest.Wait()
		s.Post("event/publish", largeEvent).Refused(client.CodeOverloaded)
		s.Publish(ordinaryEvent)

		for range 8 {
			begin(s, "event/publish", len(ordinaryEvent), ordinaryEvent[:limit.Payload])
		}
		synctest.Wait()
		s.Post("event/publish", ordinaryEvent).Refused(client.CodeOverloaded)
		s.Publish(smallEvent)
	})
}

func TestALargeRequestIsRefusedAtOnceAndThenReadInItsTurn(t *testing.T) {
	onSQLite(t, func(s *servertest.Server) {
		for range 2 {
			begin(s, "event/publish", limit.Request, strings.Repeat(" ", 9<<20))
		}
		const size, inOneSecond = limit.Request, limit.Skipped / limit.Request
		start, body := time.Now(), make([]byte, size)
		for range 1 + inOneSecond {
			conn := begin(s, "event/publish", size, "")
			var sending sync.WaitGroup
			sending.Go(func() { _, err := conn.Write(body); s.Equal(err, nil) })
			before := time.Now()
			s.Equal(statusOn(s, conn), http.StatusTooManyRequests)
			s.Equal(time.Since(before), time.Duration(0))
			sending.Wait()
		}
		s.Equal(time.Since(start).Round(10*time.Millisecond), time.Second)
	})
}

func TestASlowBodyIsTakenWhileItMovesAndNotForEver(t *testing.T) {
	onSQLite(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		for pauses, want := range map[int]int{5: http.StatusOK, 7: http.StatusBadRequest} {
			conn := begin(s, "event/publish", len(smallEvent)+pauses, smallEvent)
			go func() {
				for range pauses {
					time.Sleep(limit.Stall - time.Second)
					fmt.Fprint(conn, " ")
				}
			}()
			s.Equal(statusOn(s, conn), want)
		}
		time.Sleep(limit.Transfer)
	})
}

func TestWorkersThatDoNotReadAreGivenNoMoreThanThereIsRoomFor(t *testing.T) {
	onSQLite(t, func(s *servertest.Server) {
		room := limit.Consuming.Bytes * 5 / 4 / limit.Payload // with the spare
		s.Set(`{"name":"q","lease":"1h","timeout":"1h"}`)
		for range room + 5 {
			s.Publish(`{"queues":["q"],"payload":"` + strings.Repeat("x", limit.Payload-2) + `"}`)
		}
		mine := s.Take("q")
		for range room + 5 {
			const request = `{"queue":"q"}`
			begin(s, "queue/consume", len(request), request)
		}
		synctest.Wait()
		s.Post("queue/consume", `{"queue":"q"}`).Refused(client.CodeOverloaded)
		s.Ack(mine)
		s.Equal(s.Counts("q"), client.Counts{Pending: 4, Leased: room, Delivered: 1})

		time.Sleep(limit.Stall + time.Second)
		s.Equal(len(s.Due("q")), 4)
	})
}

func TestAFewWorkersThatDoNotReadLeaveOthersSmallClaims(t *testing.T) {
	onSQLite(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1h","timeout":"1h"}`)
		for range limit.Consuming.Bytes/limit.Payload + 5 {
			s.Publish(`{"queues":["q"],"payload":"` + strings.Repeat("x", limit.Payload-2) + `"}`)
		}
		for range limit.Consuming.Bytes / limit.Claim {
			const request = `{"queue":"q","max":100}`
			begin(s, "queue/consume", len(request), request)
		}
		synctest.Wait()
		s.Equal(len(s.Due("q")), 1)
		time.Sleep(limit.Stall + time.Second)
		s.Equal(len(s.Due("q")), 4)
	})
}

// To the server, that is how any slow reader looks behind the kernel's buffers.
func TestAWorkerThatReadsInBurstsGetsAllOfItsAnswer(t *testing.T) {
	onSQLite(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1h","timeout":"1h"}`)
		for range 3 {
			s.Publish(`{"queues":["q"],"payload":"` + strings.Repeat("x", limit.Payload-2) + `"}`)
		}
		const request = `{"queue":"q","max":3}`
		conn := begin(s, "queue/consume", len(request), request)
		for range 3 {
			_, err := io.CopyN(io.Discard, conn, limit.Payload)
			s.Check(err)
			time.Sleep(limit.Payload / limit.SlowestRead * time.Second)
		}
	})
}

func TestTenThousandLongPollsAreEachAnswered(t *testing.T) {
	onSQLite(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1h","timeout":"1h"}`)
		var polls sync.WaitGroup
		var leases atomic.Int64
		for range 10_000 {
			const request = `{"queue":"q","wait":"60s"}` // without a length, for which the most is set aside
			conn := s.Dial()
			polls.Go(func() {
				fmt.Fprintf(conn, "%sTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", headOf("queue/consume"), len(request), request)
				answer, _ := io.ReadAll(conn)
				s.Contains(string(answer), "200 OK")
				leases.Add(int64(strings.Count(string(answer), `"receipt"`)))
			})
		}
		synctest.Wait()
		s.Fill("q", 100)
		synctest.Wait()
		s.Equal(leases.Load(), int64(100))
		polls.Wait()
	})
}

func TestATokenIsHeldToItsRate(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1h","timeout":"1h"}`)
		app := s.With(s.Token(`{"name":"app","scopes":["publish","work"],"rate":"10/s"}`))
		accepted := func() (n int) {
			for app.Post("event/publish", smallEvent).Status == http.StatusOK {
				n++
			}
			return n
		}
		s.Equal(accepted(), 10)
		time.Sleep(300 * time.Millisecond)
		s.Equal(accepted(), 3)
		time.Sleep(time.Hour)
		s.Equal(accepted(), 10)

		app.Post("queue/consume", `{"queue":"q"}`).Refused(client.CodeOverloaded, "token app", "10/s")
		app.Ack(s.Take("q"))

		time.Sleep(time.Second)
		app.Fill("q", 100)
		refused := app.Post("event/publish", smallEvent)
		s.Equal(refused.Header.Get("Retry-After"), "10")
		time.Sleep(10 * time.Second)
		app.Publish(smallEvent)
	})
}
