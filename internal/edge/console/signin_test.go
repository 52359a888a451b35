package console_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestAStrangerSignsInAndArrivesWhereTheLinkLed(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sc, v := setScene(s), stranger(s)
		for _, address := range append(sc.pages()[1:], sc.actions()...) {
			s.Equal(v.open(address).text("h1"), "Sign in to Reknock")
		}
		form := v.open("/dlq/sms?class=invalid_phone")
		form = form.submit("token", "a wrong one").is(http.StatusUnauthorized, "").says("not this server's")
		form = form.submit("token", s.Token(`{"name":"worker","scopes":["work"]}`)).is(http.StatusForbidden, "").says("scope read")
		form.submit("token", " "+servertest.Token+"\n").is(http.StatusOK, "/dlq/sms?class=invalid_phone")
	})
}

func TestTheCookieIsNotTheTokenAndOpensNoRoute(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		v := stranger(s)
		for _, origin := range []string{"https://reknock.test", "http://reknock.test"} {
			v.header.Set("Origin", origin)
			cookie, err := http.ParseSetCookie(v.open("/sign-in").submit("token", servertest.Token).first.Get("Set-Cookie"))
			s.Check(err)
			s.Equal([]any{cookie.HttpOnly, cookie.SameSite, cookie.Secure}, []any{true, http.SameSiteLaxMode, origin[4] == 's'})
			s.Lacks(cookie.Value, servertest.Token)
			s.Lacks(s.Logged(), cookie.Value)
			s.With(cookie.Value).Get("queue/list").Refused(client.CodeUnauthenticated)
		}
		s.Equal(v.signedIn(), true)
		s.Equal(v.open("/v1/queue/list").status, http.StatusUnauthorized)
		s.Lacks(s.Logged(), servertest.Token)
	})
}

func TestASessionDiesWithItsToken(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const grant = `{"name":"ada","scopes":["read"]}`
		ada, admin := signIn(s, s.Token(grant)), signIn(s, servertest.Token)
		s.Restart()
		s.Equal([]bool{ada.signedIn(), admin.signedIn()}, []bool{true, true})

		s.Post("token/revoke/ada", `{"reason":"r"}`).OK()
		s.Equal([]bool{ada.signedIn(), admin.signedIn()}, []bool{false, true})
		s.Token(grant)
		s.Equal(ada.signedIn(), false)

		s.Options.Token = "another-" + servertest.Token
		s.Restart()
		s.Equal(admin.signedIn(), false)
	})
}

func TestASessionEndsWithTimeOrBySigningOut(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		// A thief keeps a cookie for longer than it asks to be kept.
		copyOf := func(v *visitor) *visitor {
			thief := stranger(s)
			thief.header.Set("Cookie", v.browser.Jar.Cookies(site)[0].String())
			return thief
		}
		leaving := signIn(s, servertest.Token)
		left, stayed := copyOf(leaving), copyOf(signIn(s, servertest.Token))
		leaving.send(http.MethodPost, "/sign-out", url.Values{"form_key": {leaving.formKey()}}).is(http.StatusOK, "/sign-in")
		s.Equal(len(leaving.browser.Jar.Cookies(site)), 0)

		time.Sleep(limit.Session - time.Second)
		s.Equal([]bool{left.signedIn(), stayed.signedIn()}, []bool{false, true})
		time.Sleep(time.Second)
		s.Equal(stayed.signedIn(), false)
	})
}

func TestOneSessionTooManyEndsTheOldestOfThatToken(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		token := s.Token(`{"name":"ada","scopes":["read"]}`)
		visitors := []*visitor{signIn(s, servertest.Token)}
		for range limit.Sessions + 1 {
			time.Sleep(time.Second)
			visitors = append(visitors, signIn(s, token))
		}
		s.Equal([]bool{visitors[0].signedIn(), visitors[1].signedIn(), visitors[2].signedIn()}, []bool{true, false, true})
	})
}

func TestSigningInLeadsToNoOtherSite(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for _, next := range []string{"https://other.test/", "//other.test", `/\other.test`, "/\t/other.test", "other.test", "javascript:alert(1)", `/a/../\other.test`} {
			form := stranger(s).open("/sign-in?next=" + url.QueryEscape(next))
			s.Equal(form.submit("token", servertest.Token).first.Get("Location"), "/")
		}
	})
}

func TestAFormFromElsewhereChangesNothing(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sc, v := setScene(s), signIn(s, servertest.Token)
		key, otherKey, before := v.formKey(), signIn(s, servertest.Token).formKey(), s.Audit(client.AuditFilter{})
		for _, address := range append(sc.actions(), "/sign-out") {
			for _, wrong := range []string{"", otherKey} {
				v.send(http.MethodPost, address, url.Values{"reason": {"r"}, "form_key": {wrong}}).is(http.StatusForbidden, "").says("earlier session")
			}
			v.open(address + "&reason=r&form_key=" + key)
		}
		for name, value := range map[string]string{"Origin": "http://reknock.test:8080", "Sec-Fetch-Site": "same-site"} {
			v.header = http.Header{name: {value}}
			for _, address := range append(sc.actions(), "/sign-out", "/sign-in") {
				v.send(http.MethodPost, address, url.Values{"reason": {"r"}, "form_key": {key}}).is(http.StatusForbidden, "").says("another site")
			}
		}
		s.Equal(v.signedIn(), true)
		s.Equal(s.Audit(client.AuditFilter{}), before)
	})
}
