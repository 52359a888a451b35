package catalog_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

const tuned = `{"name":"q","topics":["a","b"],"provider":"p","on_unknown":"hold","retention":"365d","max_redrives":0,"max_backlog":9,
	"retry":{"max_attempts":5,"by_class":{"x.y":{"attempts":2,"base":"1m"}}},"auto_redrive":{"classes":["x"],"limit":7},"alerts":{"off":["no_worker"]},
	"push":{"webhook":{"url":"https://example.com/a","headers":{"Authorization":"one","X-Team":"t"}}}}`

// changeOf sets a queue with more fields, and returns how its settings then differ, as the audit trail words that.
func changeOf(s *servertest.Server, fields string) string {
	s.Helper()
	entries := len(s.Audit(client.AuditFilter{}))
	s.Set(`{"name":"q",` + fields + `}`)
	if trail := s.Audit(client.AuditFilter{}); len(trail) > entries {
		return trail[0].Detail
	}
	return "nothing"
}

func TestSetChangesWhatItIsGivenAndNothingElse(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for fields, want := range map[string]string{
			`"topics":["a","b"]`:                          "nothing",
			`"push":null,"retry":{},"on_unknown":null`:    "nothing",
			`"topics":["c"]`:                              `topics from ["a","b"] to ["c"]`,
			`"topics":[],"alerts":{"off":[]}`:             `alerts.off from ["no_worker"] to none; topics from ["a","b"] to []`,
			`"retry":{"base":"3s"}`:                       "retry.base from 2s to 3s",
			`"retry":{"by_class":{"x.y":{"attempts":3}}}`: "retry.by_class.x.y.attempts from 2 to 3",
			`"retry":{"by_class":{"z":{"attempts":3}}}`:   "retry.by_class.z.attempts from none to 3",
			`"auto_redrive":{"wait":"1h"}`:                "auto_redrive.wait from 10m to 1h",

			`"push":{"webhook":{"timeout":"5s"}}`:                    "push.webhook.timeout",
			`"push":{"webhook":{"url":"https://example.com/b"}}`:     "push.webhook.url",
			`"push":{"webhook":{"headers":{"authorization":"two"}}}`: "push.webhook.headers.Authorization; push.webhook.headers.authorization",

			`"unset":["max_backlog","retry.max_attempts"]`:          "max_backlog from 9 to none; retry.max_attempts from 5 to 12",
			`"unset":["retry.by_class.x.y.base"]`:                   "retry.by_class.x.y.base from 1m to none",
			`"unset":["retry.by_class.x.y"]`:                        "retry.by_class.x.y.attempts from 2 to none; retry.by_class.x.y.base from 1m to none",
			`"unset":["push.webhook.headers.x-team"]`:               "push.webhook.headers.X-Team",
			`"unset":["push.connector.to","retry.by_class.absent"]`: "nothing",

			`"unset":["auto_redrive"],"auto_redrive":{"classes":["x"]}`: "auto_redrive.limit from 7 to 100",
		} {
			s.Post("queue/delete/q", `{"reason":"r"}`)
			s.Set(tuned)
			if got := changeOf(s, fields); got != want {
				s.Errorf("%s changes %s", fields, got)
			}
		}
	})
}

func TestReplaceResetsAllButThePauseAndTheSecret(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(tuned)
		s.Post("queue/pause/q", `{"reason":"r"}`).OK()
		s.Lacks(changeOf(s, `"replace":true,"push":{"webhook":{"url":"https://example.com/a"}}`), "secrets")
		q, err := s.Client.SetQueue(s.Context(), client.QueueSettings{Name: "q"}, client.Replace())
		s.Check(err)
		want, err := catalog.Resolve(client.QueueSettings{Name: "q"}, nil)
		s.Check(err)
		s.Equal([]any{q.QueueSettings, q.Paused}, []any{want, true})
	})
}

func TestUnsettingTheSecretsMakesANewOne(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		first := s.Set(tuned).Push.Webhook.Secrets
		q, err := s.Client.SetQueue(s.Context(), client.QueueSettings{Name: "q"}, client.Unset("push.webhook.secrets"))
		s.Check(err)
		if second := q.Push.Webhook.Secrets; len(second) != 1 || second[0] == first[0] {
			s.Errorf("the secrets were %v, and are %v", first, second)
		}
	})
}

func TestASetThatCannotWorkIsRefusedWhole(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(tuned)
		s.Set(`{"name":"q","lease":"45s"}`)
		before := s.Get("queue/get/q").Body
		for fields, cause := range map[string]string{
			`"unset":["topics","retry.atempts"]`:                 `unset[1] is "retry.atempts"`,
			`"unset":["push.connector.queue"]`:                   "unset[0]",
			`"unset":["retry.by_class.x.y.atempts"]`:             "unset[0]",
			`"unset":["lease.x"]`:                                "unset[0]",
			`"unset":[""]`:                                       "unset[0]",
			`"unset":["auto_redrive.classes"]`:                   "auto_redrive.classes is required",
			`"unset":["push.webhook.url"]`:                       "needs a webhook with a url",
			`"push":{"connector":{"to":"orders"}}`:               "needs a webhook with a url, or a connector",
			`"push":{"webhook":{"url":"https://example.org/a"}}`: "no stored value for this host",
			`"timeout":"30s"`:                                    "lease is 45s, which is longer than timeout",
		} {
			s.Post("queue/set", `{"name":"q","topics":["other"],`+fields+`}`).Refused(client.CodeInvalid, cause)
		}
		s.Equal(s.Get("queue/get/q").Body, before)
	})
}

func TestAStoredDefaultGivesWayToWhatIsSetLater(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","push":{"webhook":{"url":"https://example.com/"}}}`)
		s.Equal(changeOf(s, `"timeout":"10s"`), "lease from 2m to 10s; push.webhook.timeout; timeout from 1h to 10s")
		s.Equal(changeOf(s, `"retry":{"base":"1h"}`), "retry.base from 2s to 1h; retry.max from 15m to 1h")
		s.Equal(changeOf(s, `"retry":{"base":"1s"}`), "retry.base from 1h to 1s")
	})
}

func TestATargetThatStaysNeedNotBeWithinThisNodesReach(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","push":{"webhook":{"url":"http://127.0.0.1/"}}}`)
		s.Options.AllowTargets = nil
		s.Restart()
		s.Equal(changeOf(s, `"topics":["a"]`), `topics from [] to ["a"]`)
		s.Post("queue/set", `{"name":"q","push":{"webhook":{"timeout":"1s"}}}`).Refused(client.CodeInvalid, "blocked")
	})
}

func TestSetsAtOnceOnSeveralNodesAllHold(t *testing.T) {
	db := storetest.PostgreSQL.New(t)
	nodes := []*servertest.Server{servertest.Node(t, db), servertest.Node(t, db)}
	var calls sync.WaitGroup
	for i := range 20 {
		calls.Go(func() {
			s := nodes[i%2]
			s.Set(fmt.Sprintf(`{"name":"q","retry":{"by_class":{"c%d":{"attempts":1}}}}`, i))
			s.Post("provider/set", `{"name":"q",`+[]string{`"rate":"5/s"`, `"max_in_flight":2`}[i%2]+`}`).OK()
		})
	}
	calls.Wait()
	s := nodes[0]
	s.Equal(len(servertest.As[client.Queue](s.Get("queue/get/q")).Retry.ByClass), 20)
	p := servertest.As[client.Provider](s.Get("provider/get/q"))
	s.Equal([]any{p.Rate.Interval(), p.MaxInFlight}, []any{200 * time.Millisecond, 2})
}

func TestSettingAProviderKeepsWhatIsLeftOut(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		set := func(fields string) string { return s.Post("provider/set", `{"name":"p",`+fields+`}`).OK().Body }
		set(`"rate":"5/s","adaptive":false`)
		s.Contains(set(`"burst":2,"max_in_flight":3`), `{"name":"p","rate":"5/s","burst":2,"max_in_flight":3,"adaptive":false,`)
		s.Contains(set(`"unset":["rate","burst"]`), `{"name":"p","max_in_flight":3,"adaptive":false,`)
		s.Contains(set(`"replace":true`), `{"name":"p","adaptive":true,`)
	})
}

func TestTheConfigFileDeclaresAWhole(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(tuned)
		declared, err := catalog.Resolve(client.QueueSettings{Name: "q", Topics: []string{"c"}}, nil)
		s.Check(err)
		s.Options.Config.Queues = []client.QueueSettings{declared}
		s.Restart()
		s.Equal(servertest.As[client.QueueSettings](s.Get("queue/get/q")), declared)
	})
}

type sender chan client.Webhook

func (s sender) Send(_ context.Context, push dispatch.Push) connector.Result {
	s <- push.Target.Webhook
	return connector.Result{}
}

func TestAPastedWebhookIsStoredWithoutItsBlanks(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const url, secret = "https://example.com/hook", "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz"
		sent := make(sender, 1)
		s.Options.Sender = sent
		s.Restart()
		for _, pasted := range []string{"%s ", " %s\r\n", "\u200b%s\u00a0", "\t%s\n"} {
			paste := func(text string) string { return fmt.Sprintf(pasted, text) }
			hook := client.Webhook{URL: paste(`"` + url + `"`), Secrets: []string{paste(secret)}, Headers: map[string]string{"A": paste("b c")}}
			_, err := s.Client.SetQueue(s.Context(), client.QueueSettings{Name: "q", Push: &client.Push{Webhook: hook}})
			s.Check(err)
			s.Fill("q", 1)
			got := <-sent
			s.Equal([]any{got.URL, got.Secrets, got.Headers}, []any{url, []string{secret}, map[string]string{"A": "b c"}})
		}
	})
}
