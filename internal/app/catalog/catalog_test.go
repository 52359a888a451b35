package catalog_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestOnlyANameIsRequired(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Equal(s.Post("queue/set", `{"name":"sms"}`).Body, `{"name":"sms","topics":[],"provider":"sms","lease":"2m","timeout":"1h",`+
			`"retry":{"max_attempts":12,"base":"2s","max":"15m","give_up_after":"24h"},"max_redrives":3,"on_unknown":"retry","on_dead_head":"continue",`+
			`"retention":"30d","alerts":{"deadline_within":"2m","oldest_due":"15m","dlq_depth":100,"dlq_age":"1h","provider_down":"1m",`+
			`"no_worker":"2m","resolve_after":"5m"},"paused":false,"counts":{"pending":0,"retrying":0,"leased":0,"paused":0,"dead":0,"delivered":0,`+
			`"obsolete":0,"expired":0,"cancelled":0,"dismissed":0}}`+"\n")
	})
}

func TestADefaultGivesWayToWhatWasSet(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Contains(s.Post("queue/set", `{"name":"q","timeout":"30s","retry":{"max":"1s"}}`).Body, `"lease":"30s"`, `"base":"1s"`)
		s.Contains(s.Post("queue/set", `{"name":"p","lease":"2h","retry":{"base":"1h"}}`).Body, `"timeout":"2h"`, `"max":"1h"`)
	})
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for fields, cause := range map[string]string{
			`"retry":{"max_attemps":3}`:                           "retry.max_attemps",
			`"retry":{"max_attempts":0}`:                          "retry.max_attempts",
			`"retry":{"max_attempts":1.5}`:                        "retry.max_attempts",
			`"retry":{"base":"0s"}`:                               "retry.base",
			`"retry":{"base":"1h","max":"1m"}`:                    "longer than retry.max",
			`"retry":{"by_class":{"x":{"kind":"fatal"}}}`:         "retry.by_class.x.kind",
			`"retry":{"by_class":{"x":{"base":"2s","max":"1s"}}}`: "retry.by_class.x.base",
			`"topics":["a","a.>.b"]`:                              "topics[1]",
			`"topics":"a"`:                                        "topics must be a list",
			`"lease":30`:                                          "lease",
			`"lease":"10m","timeout":"1m"`:                        "longer than timeout",
			`"max_redrives":-1`:                                   "max_redrives",
			`"retention":"500ms"`:                                 "retention",
			`"on_unknown":"drop"`:                                 "on_unknown",
			`"provider":"a b"`:                                    "provider",
			`"push":{}`:                                           "push needs a webhook with a url, or a connector",
			`"name":"again"`:                                      "twice",
		} {
			s.Post("queue/set", `{"name":"q",`+fields+`}`).Refused(client.CodeInvalid, cause)
		}
		for _, name := range []string{"", "a/b", "..", "é"} {
			s.Post("queue/set", `{"name":"`+name+`"}`).Refused(client.CodeInvalid, "name")
		}
		s.Get("queue/get/q").Refused(client.CodeNotFound)
	})
}

func TestASecretIsShownOnceAndThenKept(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		made := s.Set(`{"name":"q","push":{"webhook":{"url":"http://127.0.0.1/","headers":{"Authorization":"Basic c2VjcmV0"}}}}`)
		secret := made.Push.Webhook.Secrets[0]
		s.Contains(secret, "whsec_")

		// What get shows can be sent back, and then changes nothing.
		shown, err := json.Marshal(servertest.As[client.QueueSettings](s.Get("queue/get/q")))
		s.Check(err)
		for _, text := range []string{s.Post("queue/set", string(shown)).OK().Body, s.Get("queue/list").Body, s.Get("audit/list").Body, s.Logged()} {
			s.Lacks(text, secret)
			s.Lacks(text, "c2VjcmV0")
		}
		s.Equal(len(s.Audit(client.AuditFilter{Action: "set"})), 1)
	})
}

func TestQueuesArePagedByName(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		names := []string{"B", "a", "a-b", "a.b", "a_b", "ab"}
		for _, i := range []int{3, 0, 5, 1, 4, 2} {
			s.Set(fmt.Sprintf(`{"name":%q}`, names[i]))
		}
		var got []string
		for route := "queue/list?limit=4"; route != ""; {
			page := servertest.As[client.List[client.Queue]](s.Get(route))
			for _, q := range page.Items {
				got = append(got, q.Name)
			}
			if route = ""; page.NextCursor != "" {
				route = "queue/list?limit=4&cursor=" + page.NextCursor
			}
		}
		s.Equal(got, names)
	})
}

func TestDeletingAQueueWithWorkNeedsForce(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","topics":["t"]}`)
		s.Fill("q", limit.Batch+1)
		dead := s.Kill("q", "bug")
		waiting := s.Fill("q", limit.Batch+3)[2]
		acked, lost := s.Take("q"), s.Take("q")

		s.Post("queue/delete/q", `{"reason":"r"}`).Refused(client.CodeQueueNotEmpty, "force")
		deleted := servertest.As[client.DeletedQueue](s.Post("queue/delete/q", `{"reason":"r","force":true}`))
		s.Equal(deleted.Cancelled, 2*limit.Batch+4)
		s.Equal(len(s.Audit(client.AuditFilter{Action: "cancel"})), deleted.Cancelled)
		s.Post("event/publish", `{"topic":"t","payload":1}`).Refused(client.CodeNoSubscribers)

		s.Equal(s.Ack(acked).State, client.StateDelivered)
		time.Sleep(time.Hour)
		for _, id := range []string{dead[0], dead[limit.Batch], waiting, lost.DeliveryID} {
			s.Equal(s.Delivery(id).State, client.StateCancelled)
		}
	})
}

func TestAQueueFromTheConfigBelongsToTheConfig(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Options.Config.Queues = []client.QueueSettings{s.Set(`{"name":"q"}`).QueueSettings}
		s.Restart()
		s.Post("queue/set", `{"name":"q"}`).Refused(client.CodeManagedByConfig)
		s.Post("queue/delete/q", `{"reason":"r"}`).Refused(client.CodeManagedByConfig)
		s.Post("queue/pause/q", `{"reason":"r"}`).OK()
		s.Fill("q", 1)

		s.Options.Config.Queues = nil
		s.Restart()
		q := s.Set(`{"name":"q"}`)
		s.Equal([]any{q.Paused, q.Counts.Pending}, []any{true, 1})
		s.Contains(s.Logged(), "no longer declared")
	})
}

func TestTheAuditTrailSaysWhatChangedAndQuotesNoSecret(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const push = `"push":{"webhook":{"url":"https://example.com/%s","headers":{"Authorization":"%[1]s"}}}`
		s.Set(`{"name":"q","lease":"5s"}`)
		s.Set(`{"name":"q","replace":true,"topics":["a"],"retry":{"max_attempts":3},` + fmt.Sprintf(push, "private-1") + `}`)
		s.Set(`{"name":"q","topics":["a"],"retry":{"max_attempts":3},` + fmt.Sprintf(push, "private-2") + `}`)
		var got []string
		for _, e := range s.Audit(client.AuditFilter{Queue: "q"}) {
			got = append(got, e.Result+": "+e.Detail)
		}
		s.Equal(got, []string{
			"changed: push.webhook.headers.Authorization; push.webhook.url",
			"changed: lease from 5s to 2m; push.webhook.headers.Authorization; push.webhook.secrets; push.webhook.timeout; " +
				`push.webhook.url; retry.max_attempts from 12 to 3; topics from [] to ["a"]`,
			"created: lease from 2m to 5s",
		})
		s.Post("queue/set", `{"name":"q","push":{"webhook":{"url":"https://example.org","headers":{"Authorization":"(hidden)"}}}}`).
			Refused(client.CodeInvalid, "for this host")
		reader := s.With(s.Token(`{"name":"r","scopes":["operate"]}`))
		for _, answer := range []servertest.Answer{reader.Get("queue/get/q"), reader.Get("queue/list"), reader.Post("queue/pause/q", `{"reason":"r"}`)} {
			s.Contains(answer.Body, "https://example.com/(hidden)")
			s.Lacks(answer.Body, "private")
			s.Lacks(answer.Body, "whsec_")
		}
	})
}

func TestAProviderExistsOnceItIsNamedOrSet(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"a","provider":"shared"}`)
		s.Set(`{"name":"b","provider":"shared"}`)
		s.Equal(s.Get("provider/get/shared").Body, `{"name":"shared","adaptive":true,"state":"healthy","in_flight":0,"held":0}`+"\n")
		s.Get("provider/get/a").Refused(client.CodeNotFound)
		for range 2 {
			s.Post("provider/set", `{"name":"unused","rate":"600/m","burst":5}`).OK()
		}
		s.Equal(s.Audit(client.AuditFilter{})[0].Detail, "burst from none to 5; rate from none to 600/m")
		s.Equal(len(s.Audit(client.AuditFilter{})), 3)
		first := servertest.As[client.List[client.Provider]](s.Get("provider/list?limit=1"))
		s.Contains(s.Get("provider/list?cursor="+first.NextCursor).Body, `[{"name":"unused","rate":"600/m"`)

		for body, cause := range map[string]string{
			`{"name":"p","burst":5}`: "needs a rate", `{"name":"p","rate":"fast"}`: "100/s", `{"name":"p","max_in_flight":0}`: "max_in_flight", `{"name":"p q"}`: "name",
		} {
			s.Post("provider/set", body).Refused(client.CodeInvalid, cause)
		}
		s.With(s.Token(`{"name":"team","scopes":["admin"],"queues":["c"]}`)).Post("queue/set", `{"name":"c","provider":"shared"}`).Refused(client.CodeForbidden)
	})
}

func TestTheConfigFileOwnsTheProvidersThatItDeclares(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Options.Config.Providers = []client.ProviderSettings{{Name: "p", MaxInFlight: 3, Adaptive: new(true)}}
		s.Restart()
		s.Post("provider/set", `{"name":"p"}`).Refused(client.CodeManagedByConfig)
		s.Options.Config.Providers = nil
		s.Restart()
		s.Contains(s.Get("provider/get/p").Body, `"max_in_flight":3`)
		s.Post("provider/set", `{"name":"p"}`).OK()
	})
}
