package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// These tests walk every route of the OpenAPI document. A new route fails them until it is listed here.

// admitted names the routes that a token with one scope may call. admin may call all.
var admitted = map[string]string{
	"publish": "event-publish event-publish-batch",
	"work":    "queue-consume queue-ack queue-nack queue-extend queue-release queue-settle once-begin once-finish",
	"read":    reading,
	"reveal":  reading + " delivery-payload delivery-headers",
	"operate": reading + " schedule-pause schedule-resume schedule-run provider-probe provider-reset queue-pause queue-resume queue-dlq-redrive queue-dlq-dismiss queue-dlq-import redrive-apply redrive-stop event-cancel event-erase " +
		"delivery-pause delivery-resume delivery-cancel delivery-resolve delivery-replay delivery-correct",
}

const (
	open    = "healthz readyz openapi.json"
	reading = "metrics provider-list provider-get queue-list queue-get event-get delivery-get delivery-list queue-dlq-list queue-dlq-groups redrive-get redrive-list audit-list " +
		"schedule-list schedule-get schedule-preview alert-list chart-get source-list connector-list"
	// unlimitedOnly are about no one queue.
	unlimitedOnly = "metrics source-list connector-list queue-dlq-adopt provider-set provider-probe provider-reset event-erase token-create token-list token-revoke " +
		"schedule-set schedule-list schedule-get schedule-pause schedule-resume schedule-run schedule-delete"
	// storeless read nothing that anyone owns.
	storeless = "schedule-preview"
	// narrowed show a limited token what is its own, where other routes refuse it.
	narrowed = "provider-list queue-list delivery-list redrive-list audit-list alert-list"
)

func (r route) in(names string) bool { return slices.Contains(strings.Fields(names), r.OperationID) }

func guardedRoutes(s *servertest.Server) []route {
	return slices.DeleteFunc(routes(s), func(r route) bool { return r.in(open) })
}

func TestOnlyThreeRoutesAreOpen(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		revoked := s.Token(`{"name":"gone","scopes":["admin"]}`)
		s.Post("token/revoke/gone", `{"reason":"r"}`).OK()
		for _, r := range routes(s) {
			for _, token := range []string{"", "wrong", servertest.Token + "x", revoked} {
				answer := s.Do(r.method, r.path, token, "{}")
				if r.in(open) {
					answer.OK()
					continue
				}
				answer.Refused(client.CodeUnauthenticated)
				s.Equal(answer.Header.Get("WWW-Authenticate"), "Bearer")
			}
		}
		s.Contains(s.Do(http.MethodGet, "/metrics", servertest.Token, "").Body, "go_goroutines")
	})
}

func TestEveryRouteRefusesAWrongScope(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		tokens := map[string]string{}
		for scope := range admitted {
			tokens[scope] = s.Token(fmt.Sprintf(`{"name":%q,"scopes":[%[1]q]}`, scope))
		}
		for _, r := range guardedRoutes(s) {
			call, documented := stage(s, r), r.Security[0].Token[0]
			s.Equal([]any{r.path, r.in(admitted[documented])}, []any{r.path, documented != "admin"})
			for scope, token := range tokens {
				if answer := call.run(s, token); !r.in(admitted[scope]) {
					answer.Refused(client.CodeForbidden, "scope "+documented)
				} else if !succeeded(answer) {
					s.Errorf("%s answers scope %s with %s", r.path, scope, answer.Body)
				}
			}
		}
	})
}

func TestEveryRouteRefusesAnotherQueuesToken(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"other"}`)
		stranger := s.Token(`{"name":"stranger","scopes":["admin"],"queues":["other","more"]}`)
		owner := s.Token(`{"name":"owner","scopes":["admin"],"queues":["sms"]}`)
		for _, r := range guardedRoutes(s) {
			call := stage(s, r)
			before := s.Get("queue/get/sms").Body + s.Get("audit/list?limit=1").Body
			answer := call.run(s, stranger)
			if refused := strings.Contains(answer.Body, `"code":"forbidden"`); !refused && !r.in(narrowed) && !r.in(storeless) {
				s.Errorf("%s answers a stranger with %s", r.path, answer.Body)
			}
			if r.in(narrowed) {
				s.Contains(s.Do(r.method, r.path, owner, "").OK().Body, `"sms"`)
				answer.Body += s.Do(r.method, r.path, stranger, "").OK().Body
			}
			for _, theirs := range []string{"sms", "dlv_", "shipment:", "old-laptop"} {
				s.Lacks(answer.Body, theirs)
			}
			s.Equal(s.Get("queue/get/sms").Body+s.Get("audit/list?limit=1").Body, before)

			if answer = call.run(s, owner); succeeded(answer) == r.in(unlimitedOnly) {
				s.Errorf("%s answers the queue's own token with %s", r.path, answer.Body)
			}
		}
	})
}
