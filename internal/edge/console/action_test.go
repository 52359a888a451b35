package console_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// fields are all that an action needs, so that only its scope can refuse it.
func fields(v *visitor, address string) url.Values {
	form := url.Values{"form_key": {v.formKey()}, "reason": {"as agreed"}}
	switch route, _, _ := strings.Cut(address, "?"); path.Base(route) {
	case "correct":
		form.Set("payload", "2")
	case "replay":
		form.Set("force", "true")
	case "reschedule":
		form.Set("delay", "1s")
	case "redrive", "dismiss":
		form.Set("limit", "1")
	}
	return form
}

func TestEachActionNeedsAReasonAndIsAuditedUnderTheTokensName(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sc, v := setScene(s), signIn(s, s.Token(`{"name":"ada","scopes":["operate","reveal"]}`))
		for _, address := range sc.actions() {
			route, _, _ := strings.Cut(address, "?")
			form, hers := fields(v, address), client.AuditFilter{Actor: "ada"}
			before := len(s.Audit(hers))
			s.Equal(v.open(address).is(http.StatusOK, address).Find("[name=reason][required]").Length(), 1)

			form.Set("reason", "")
			v.send(http.MethodPost, address, form).is(http.StatusUnprocessableEntity, "").says("reason")
			s.Equal(len(s.Audit(hers)), before)

			form.Set("reason", route)
			v.send(http.MethodPost, address, form).is(http.StatusOK, "")
			if path.Base(route) != "redrive" { // which only plans
				s.Equal(s.Audit(hers)[0].Reason, route)
			}
		}
	})
}

func TestAReadOnlyTokenIsOfferedNothingAndRefusedAll(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sc, v := setScene(s), signIn(s, s.Token(`{"name":"viewer","scopes":["read"]}`))
		for _, address := range sc.pages() {
			s.Equal(v.open(address).is(http.StatusOK, address).text("a[data-dialog], [formaction]"), "")
		}
		for _, address := range sc.actions() {
			v.open(address).is(http.StatusForbidden, "").says("scope")
			v.send(http.MethodPost, address, fields(v, address)).is(http.StatusForbidden, "").says("scope")
		}
		s.Equal(len(s.Audit(client.AuditFilter{Actor: "viewer"})), 0)
	})
}

func TestALimitedTokenSeesAndTouchesOnlyItsQueues(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sc := setScene(s)
		s.Set(`{"name":"mine"}`)
		s.Publish(`{"id":"shared","queues":["mine","partner"],"payload":1}`)
		s.Kill("mine", "my_class")
		v := signIn(s, s.Token(`{"name":"team","scopes":["admin"],"queues":["mine"]}`))
		time.Sleep(10 * time.Second)
		for _, address := range []string{"/", "/alerts", "/queues", "/deliveries", "/dlq", "/redrives", "/providers", "/audit", "/event?id=shared"} {
			p := v.open(address).is(http.StatusOK, address)
			for _, others := range []string{"invalid_phone", "partner", "reminders", "digest", "onerror", "sms"} {
				s.Lacks(p.text("body"), others)
			}
		}
		s.Equal(v.open("/").says("my_class").text(".counts b"), "0|0|0|0|1|0")
		for _, address := range []string{"/queues/sms", "/dlq/sms", "/deliveries/" + sc.dead, "/redrives/" + sc.running, "/providers/partner", "/schedules", "/connectors"} {
			v.open(address).is(http.StatusForbidden, "")
		}
		for _, text := range []string{markup, sc.dead, s.Delivery(sc.dead).Key, "sms"} {
			v.open("/search?q=" + url.QueryEscape(text)).says("Nothing is called")
		}
		for _, address := range sc.actions() {
			if status := v.send(http.MethodPost, address, fields(v, address)).status; status != http.StatusForbidden && status != http.StatusNotFound {
				s.Errorf("%s answers %d", address, status)
			}
		}
		s.Equal(len(s.Audit(client.AuditFilter{Actor: "team"})), 0)
	})
}

func TestNoPageTellsACustomerOfAnotherTenant(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sc := setScene(s)
		s.FillFor("mine", "email", 1)
		s.Steer("pause", "email", longest)
		mine := s.Kill("email", "my_class")[0]
		v := stranger(s)
		v.open("/").submit("token", s.Token(`{"name":"customer","scopes":["retry"],"tenants":["mine"]}`)).is(http.StatusOK, "/deliveries")
		time.Sleep(10 * time.Second)
		for _, address := range append(sc.pages(), "/search?q="+sc.dead, "/tenants?provider=email") {
			body := v.open(address).text("main")
			for _, others := range []string{"invalid_phone", "partner", "reminders", "digest", "onerror", "wwww"} {
				if !strings.Contains(address, others) && address != "/reference" && strings.Contains(body, others) {
					s.Errorf("%s says %s", address, body)
				}
			}
		}
		for _, address := range sc.actions() {
			v.send(http.MethodPost, address, fields(v, address))
		}
		s.Equal(len(s.Audit(client.AuditFilter{Actor: "customer", Queue: "email"})), 0)
		s.Equal(s.Delivery(sc.dead).State, client.StateDead)

		v.open("/").is(http.StatusOK, "/deliveries").says("my_class")
		v.open("/deliveries/"+mine).follow("Replay").submit("reason", "it is mended")
		s.Equal(s.Delivery(mine).Redrives, 1)
	})
}

func TestADeliveryOffersWhatItsStateAllows(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sc, v := setScene(s), signIn(s, servertest.Token)
		for id, want := range map[string]string{
			sc.retrying:  "Replay|Pause|Cancel delivery",
			sc.paused:    "Resume|Cancel delivery",
			sc.dead:      "Replay|Resolve|Dismiss",
			sc.delivered: "Replay",
		} {
			s.Equal(v.open("/deliveries/"+id).text(".title .button"), want)
		}
		v.open("/deliveries/"+sc.retrying).says("It is ", "The wait ends in ")
		v.open("/event/cancel?id="+url.QueryEscape(markup)).says("3 live or dead deliveries", "in chat, sms, "+longest)
		late := s.Publish(`{"queues":["sms"],"payload":1,"deadline":"1999-01-01T00:00:00Z"}`)
		v.open("/delivery/replay?id=" + in(late, "sms")).says("drops the deadline")

		form := v.open("/deliveries/"+sc.delivered).follow("Replay").says("It has been delivered", "Force it")
		form = form.submit("reason", "once more").is(http.StatusConflict, "")
		form.submit("force", "true").is(http.StatusOK, "/deliveries/"+sc.delivered).says("was replayed", "once more")
		s.Lacks(v.open("/deliveries/"+sc.delivered).text("[role=status]"), "was replayed") // a notice shows once

		v.open("/deliveries/"+sc.dead).follow("Dismiss").says("1 dead delivery").submit("reason", "r").says("1 delivery is dismissed")
		s.Equal(s.Delivery(sc.dead).State, client.StateDismissed)
	})
}

func TestThePayloadIsMaskedUntilRevealedAndIsCorrectedAsTyped(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sc, v := setScene(s), signIn(s, servertest.Token)
		for _, address := range append(sc.pages(), sc.actions()...) {
			html, err := v.open(address).Html()
			s.Check(err)
			s.Lacks(html, secret[1:])
		}
		operator := signIn(s, s.Token(`{"name":"ada","scopes":["operate"]}`))
		s.Equal(operator.open("/deliveries/"+sc.dead).text("#payload .button"), "Correct")

		revealed := v.open("/deliveries/"+sc.dead).follow("Reveal").submit("reason", "to look").says(secret, "to look")
		s.Equal(revealed.header.Get("Cache-Control"), "no-store")
		var offered struct{ Text string }
		s.Check(json.Unmarshal([]byte(revealed.Find("textarea").Text()), &offered))
		s.Equal(offered.Text, markup)

		refused := revealed.submit("payload", `{"n": oops`+markup, "reason", "a fix").is(http.StatusBadRequest, "").says("not JSON")
		s.Equal(refused.Find("textarea").Text(), `{"n": oops`+markup)
		refused.submit("payload", "{\"z\": 12345678901234567890.10,\r\n\"a\":\"\\u00e9\"}").says("stays dead until", "a fix")
		s.Act("replay", sc.dead).OK()
		for _, lease := range s.Due("sms") {
			if lease.DeliveryID == sc.dead {
				s.Equal(string(lease.Payload), "{\"z\": 12345678901234567890.10,\n\"a\":\"\\u00e9\"}")
				return
			}
		}
		s.Error("the corrected delivery was not given out")
	})
}

func TestAFormPastTheLimitIsRefused(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		stranger(s).open("/sign-in").submit("token", strings.Repeat("x", limit.Header)).is(http.StatusRequestEntityTooLarge, "").says("bytes at most")
	})
}
