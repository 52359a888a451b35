package webhook

import (
	"net/http"
	"strings"
	"testing"

	"github.com/reknock/reknock/client"
)

func TestTheSpacesInAURLAreEncoded(t *testing.T) {
	got := make(chan string, 1)
	sender, hook := endpoint(t, func(_ http.ResponseWriter, r *http.Request) { got <- r.RequestURI })
	base := hook.URL
	for path, meant := range map[string]string{
		"/hook%20": "/hook%20", "/my hook": "/my%20hook", "/hook?a=b c&d=é+%2F": "/hook?a=b%20c&d=%C3%A9+%2F", "/a%2Fb": "/a%2Fb",
	} {
		hook.URL = base + path
		if err := sender.Check(client.Push{Webhook: hook}); err != nil {
			t.Errorf("%q: %v", path, err)
		}
		if result := verdict(send(t, sender, hook)); result != "delivered" {
			t.Fatalf("%q: %s", path, result)
		}
		if request := <-got; request != meant {
			t.Errorf("%q was sent as %q", path, request)
		}
	}
}

func TestAnInvisibleCharacterInAURLIsRefusedByName(t *testing.T) {
	for _, url := range []string{
		"https://example.com/ho\nok", "https://exam\u00a0ple.com/hook", "https://example.com\u00a0/hook", "https://example.com/ho\u200bok",
	} {
		if err := New(nil).Check(client.Push{Webhook: hookTo(url)}); err == nil || !strings.Contains(err.Error(), "invisible character") {
			t.Errorf("%q: %v", url, err)
		}
	}
}
