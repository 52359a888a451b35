package auth_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestATokensNameIsTheActorAndItsSecretIsKeptNowhere(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		secret := s.Token(`{"name":"on-call","scopes":["operate"],"queues":["q"]}`)
		s.Restart()
		s.With(secret).Post("queue/pause/q", `{"reason":"r"}`).OK()
		s.Contains(s.Get("token/list").Body, `"name":"on-call"`, `"created_by":"admin"`)

		seen := s.Get("token/list").Body + s.Get("audit/list").Body + s.Logged()
		files, _ := filepath.Glob(s.Options.DB + "*") // none for a URL
		for _, file := range files {
			data, _ := os.ReadFile(file)
			seen += string(data)
		}
		s.Lacks(seen, strings.TrimPrefix(secret, "rk_"))

		s.Post("token/revoke/on-call", `{"reason":"rotated"}`).OK()
		var trail []string
		for _, e := range s.Audit(client.AuditFilter{})[:3] {
			trail = append(trail, strings.Join([]string{e.Actor, e.Action, e.Token, e.Reason, e.Detail}, "|"))
		}
		s.Equal(trail, []string{
			"admin|revoke|on-call|rotated|scopes [operate] on queues q", "on-call|pause||r|", "admin|create|on-call||scopes [operate] on queues q",
		})
	})
}

func TestARevokedTokenIsRefusedAtOnceEvenInALongPoll(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		worker := s.With(s.Token(`{"name":"w","scopes":["work"]}`))
		var polls sync.WaitGroup
		polls.Go(func() { worker.Post("queue/consume", `{"queue":"q","wait":"60s"}`).Refused(client.CodeUnauthenticated) })
		synctest.Wait()
		polls.Go(func() { s.Take("q") }) // which is owed the wake-up that the first one took
		synctest.Wait()

		s.Post("token/revoke/w", `{"reason":"r"}`).OK()
		s.Token(`{"name":"w","scopes":["work"]}`)
		start := time.Now()
		s.Fill("q", 1)
		polls.Wait()
		s.Equal(time.Since(start), time.Duration(0))
		worker.Post("queue/consume", `{"queue":"q"}`).Refused(client.CodeUnauthenticated, "revoked")
	})
}

func TestWhereALimitedTokenMayPublish(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"mine","topics":["ship.*","quiet"]}`)
		s.Set(`{"name":"theirs","topics":["ship.*","bill.*"]}`)
		routes := []string{
			`"topic":"ship.out"`, `"topic":"bill.due"`, `"topic":"quiet"`, `"queues":["mine"]`, `"queues":["mine","theirs"]`,
			`"topic":"ship.out","queues":["theirs"]`, `"topic":"bill.due","queues":["mine"]`, `"queues":["missing"]`,
		}
		for i, limits := range []struct{ grant, want string }{
			{`"topics":["ship.>"]`, "y-------"},
			{`"queues":["mine"]`, "--yy--y-"},
			{`"queues":["mine"],"topics":["ship.>"]`, "y--y----"},
		} {
			publisher, got := s.With(s.Token(fmt.Sprintf(`{"name":"p%d","scopes":["publish"],%s}`, i, limits.grant))), ""
			for n, route := range routes {
				event := fmt.Sprintf(`{"id":"%d-%d","payload":1,%s}`, i, n, route)
				answer := publisher.Post("event/publish", event)
				if answer.Status == 200 {
					got += "y"
					continue
				}
				got += "-"
				answer.Refused(client.CodeForbidden, "is limited to")
				s.Post("event/publish", event) // a repeat would tell of its deliveries
				publisher.Post("event/publish", event).Refused(client.CodeForbidden)
			}
			s.Equal(limits.grant+got, limits.grant+limits.want)
		}
	})
}

func TestALimitedAdminCannotListenIn(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"mine","topics":["granted"]}`)
		team := s.With(s.Token(`{"name":"team","scopes":["admin"],"queues":["mine"],"topics":["ship.*"]}`))
		team.Set(`{"name":"mine","topics":["granted","ship.out","ship.*"],"lease":"5s"}`)
		for _, pattern := range []string{">", "ship.>", "*.out", "reknock.delivery.dead"} {
			team.Post("queue/set", `{"name":"mine","topics":["`+pattern+`"]}`).Refused(client.CodeForbidden, pattern)
		}
		s.Set(`{"name":"theirs","topics":["ship.*"]}`)
		s.Publish(`{"id":"e","topic":"ship.out","payload":1}`)
		s.Lacks(team.Get("event/get?id=e").OK().Body, "theirs")

		s.Publish(`{"id":"pin","queues":["theirs"],"payload":1234}`)
		guess := func(pin string) string {
			return team.Post("event/publish", `{"id":"pin","queues":["mine"],"payload":`+pin+`}`).Body
		}
		s.Equal(guess("1234"), guess("9999"))
	})
}

func TestBadGrantsAreRefused(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Token(`{"name":"taken","scopes":["read"]}`)
		for grant, cause := range map[string]string{
			`{"name":"a"}`:                                      "scopes is required",
			`{"name":"a","scopes":[]}`:                          "scopes is empty",
			`{"name":"a","scopes":["root"]}`:                    "publish",
			`{"name":"a b","scopes":["read"]}`:                  "name",
			`{"name":"Admin","scopes":["read"]}`:                "kept",
			`{"name":"taken","scopes":["admin"]}`:               "another token",
			`{"name":"a","scopes":["read"],"queues":[]}`:        "queues is empty",
			`{"name":"a","scopes":["read"],"queues":["*"]}`:     "queues[0]",
			`{"name":"a","scopes":["read"],"topics":["t"]}`:     "queues is required",
			`{"name":"a","scopes":["publish"],"topics":["t*"]}`: "topics[0]",
		} {
			s.Post("token/create", grant).Refused(client.CodeInvalid, cause)
		}
		s.Post("token/revoke/admin", `{"reason":"r"}`).Refused(client.CodeNotFound, "started with another")
		s.Equal(len(servertest.All(s, s.Client.Tokens(s.Context()))), 1)
	})
}

func TestACustomerRetriesItsOwnDeadWithinTheirCapUntilItsTokenExpires(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","max_redrives":1}`)
		mine, theirs := s.FillFor("a", "q", 2), s.FillFor("b", "q", 1)[0]
		s.Kill("q", "bad")
		customer := s.With(s.Token(`{"name":"customer","scopes":["retry"],"tenants":["a"],"expires_in":"1h"}`))
		customer.Act("replay", theirs).Refused(client.CodeNotFound)
		customer.Post("queue/dlq/redrive/q", `{"reason":"r","limit":9,"tenant":"b"}`).Refused(client.CodeForbidden)
		customer.Act("replay", mine[0]).OK()
		s.Equal(customer.Redrive("q", `"limit":9`).Selected, 1)

		s.Ack(s.Take("q"))
		s.Nack(s.Take("q"), `"kind":"permanent"`)
		for _, id := range mine {
			customer.Act("replay", id, `"force":true`).Refused(client.CodeForbidden)
			if answer := customer.Act("replay", id); answer.Status == http.StatusOK {
				s.Errorf("%s was replayed again", id)
			}
		}
		s.Equal(s.Counts("q"), client.Counts{Delivered: 1, Dead: 2})

		time.Sleep(time.Hour - time.Millisecond)
		customer.Get("queue/dlq/list/q").OK()
		time.Sleep(time.Millisecond)
		customer.Get("queue/dlq/list/q").Refused(client.CodeUnauthenticated)
	})
}

func TestACustomerPublishesOnlyAsItself(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Publish(`{"id":"theirs","queues":["q"],"tenant":"b","payload":1}`)
		customer := s.With(s.Token(`{"name":"customer","scopes":["publish"],"tenants":["a"]}`))
		customer.Publish(`{"queues":["q"],"tenant":"a","payload":1}`)
		for _, fields := range []string{`"tenant":"b"`, `"id":"none"`, `"tenant":"a","order_key":"k"`, `"tenant":"a","priority":2`} {
			customer.Post("event/publish", `{"queues":["q"],"payload":1,`+fields+`}`).Refused(client.CodeForbidden)
		}
		s.Lacks(customer.Post("event/publish", `{"id":"theirs","queues":["q"],"tenant":"a","payload":1}`).Body, "dlv_")
		s.Post("token/create", `{"name":"w","scopes":["work"],"tenants":["a"]}`).Refused(client.CodeInvalid, "work")
	})
}
