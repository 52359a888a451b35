package console

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	sessionCookie = "session"
	// noticeCookie carries the outcome of an action to the page that follows it.
	noticeCookie = "notice"
)

// cookieName has the port in it. Browsers do not tell ports apart, and a demo would sign its user out of the server beside it.
func (v *visit) cookieName(kind string) string {
	return strings.TrimSuffix("reknock_"+kind+"_"+(&url.URL{Host: v.Host}).Port(), "_")
}

func (v *visit) cookie(kind string) string {
	c, err := v.Cookie(v.cookieName(kind))
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(c.Value) // "" if it is not one of ours
	return value
}

// setCookie is Lax and not Strict, so that a link in an alert opens its page. No GET changes anything.
func (v *visit) setCookie(kind, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(kind), Value: url.QueryEscape(value), Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: v.overHTTPS(),
	})
}

func (v *visit) dropCookie(kind string) { v.setCookie(kind, "", -time.Second) }

// overHTTPS also sees through a proxy, by the origin that a browser gives with a form. A false claim harms only its sender.
func (v *visit) overHTTPS() bool {
	return v.TLS != nil || strings.HasPrefix(v.Header.Get("Origin"), "https://")
}
