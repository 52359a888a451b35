package api_test

import (
	"fmt"
	"maps"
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
	"publish": "event-publish event-publish-batch event-cancel event-reschedule delivery-result",
	"work":    "queue-consume queue-ack queue-nack queue-extend queue-release queue-settle once-begin once-finish",
	"read":    reading,
	"reveal":  reading + " dlq-reveal delivery-payload delivery-headers delivery-result",
	"retry":   reading + " dlq-redrive queue-dlq-redrive redrive-apply delivery-replay",
	"operate": reading + " tenant-pause tenant-resume tenant-probe tenant-reset schedule-pause schedule-resume schedule-run provider-probe provider-reset queue-pause queue-resume queue-dlq-redrive queue-dlq-dismiss queue-dlq-import redrive-apply redrive-stop event-cancel event-reschedule event-erase " +
		"delivery-pause delivery-resume delivery-cancel delivery-resolve delivery-replay delivery-correct dlq-redrive dlq-dismiss dlq-correct",
}

const (
	open    = "healthz readyz openapi.json"
	reading = "metrics provider-list provider-get queue-list queue-get event-get delivery-get delivery-list queue-dlq-list queue-dlq-groups redrive-get redrive-list audit-list " +
		"dlq-list dlq-groups schedule-list schedule-get schedule-preview alert-list chart-get source-list connector-list tenant-list tenant-get"
	// unlimitedOnly are about no one queue.
	unlimitedOnly = "metrics source-list connector-list queue-dlq-adopt provider-set provider-probe provider-reset event-erase token-create token-list token-revoke " +
		"schedule-set schedule-list schedule-get schedule-pause schedule-resume schedule-run schedule-delete tenant-set tenant-pause tenant-resume tenant-probe tenant-reset"
	// storeless read nothing that anyone owns.
	storeless = "schedule-preview"
	// narrowed show a limited token what is its own, where other routes refuse it.
	narrowed = "provider-list queue-list delivery-list redrive-list audit-list alert-list tenant-list dlq-list dlq-groups"
	// sweeping act on what is the token's own, where other routes refuse it.
	sweeping = "dlq-redrive dlq-dismiss"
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
			used := false
			for _, scope := range slices.Sorted(maps.Keys(tokens)) {
				if !r.in(admitted[scope]) {
					call.run(s, tokens[scope]).Refused(client.CodeForbidden, "scope "+documented)
					continue
				} else if used { // a change cannot be made twice
					call = stage(s, r)
				}
				if answer := call.run(s, tokens[scope]); !succeeded(answer) {
					s.Errorf("%s answers scope %s with %s", r.path, scope, answer.Body)
				}
				used = r.method == http.MethodPost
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
			if refused := strings.Contains(answer.Body, `"code":"forbidden"`); !refused && !r.in(narrowed) && !r.in(sweeping) && !r.in(storeless) {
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

func TestNoRouteTellsACustomerOfAnotherTenantOrTouchesIt(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		customer := s.Token(`{"name":"customer","scopes":["publish","operate","reveal"],"tenants":["mine"]}`)
		for _, r := range guardedRoutes(s) {
			call := stage(s, r)
			theirs := func() string {
				return s.Get("delivery/list").Body + s.Get("tenant/list").Body + s.Get("queue/get/sms").Body
			}
			before, answer := theirs(), call.run(s, customer)
			refused := strings.Contains(answer.Body, `"code":"forbidden"`) || strings.Contains(answer.Body, `"code":"not_found"`)
			empty := strings.Contains(answer.Body, `"items":[]`) || strings.Contains(answer.Body, `"selected":0`) || strings.Contains(answer.Body, `"dismissed":0`)
			if !refused && !empty && !r.in(storeless) {
				s.Errorf("%s answers a customer with %s", r.path, answer.Body)
			}
			s.Lacks(answer.Body, "acme")
			s.Equal(theirs(), before)
		}
	})
}

func TestACustomerSeesTheSameWhateverOthersDo(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		customer := s.With(s.Token(`{"name":"customer","scopes":["retry"],"tenants":["mine"]}`))
		dead := s.FillFor("mine", "q", 2)[0]
		s.Kill("q", "bad")
		s.Publish(`{"id":"e","queues":["q"],"tenant":"mine","entity":"order:1","payload":1,"priority":5}`)
		customer.Redrive("q", `"limit":1,"dry_run":true`)
		view := func() (text string) {
			for _, route := range []string{
				"delivery/list", "delivery/list?entity=order:1", "delivery/list?queue=q&state=dead", "delivery/get/" + dead, "event/get?id=e", "queue/dlq/list/q",
				"queue/dlq/groups/q", "redrive/list", "audit/list", "tenant/list", "tenant/get?provider=q&tenant=mine", "queue/list", "provider/list", "alert/list",
			} {
				text += customer.Get(route).OK().Body
			}
			return text
		}
		before := view()
		s.Contains(before, dead, "order:1")
		for _, other := range []string{"", "theirs"} {
			s.PublishAll(slices.Repeat([]client.Event{{Queues: []string{"q"}, Tenant: other, Entity: "order:1", Payload: []byte("1")}}, 5))
			s.Nack(s.Take("q"), `"kind":"permanent","class":"bad"`)
		}
		s.Redrive("q", `"limit":9,"dry_run":true`)
		s.Steer("pause", "q", "theirs")
		s.Equal(view(), before)
	})
}
