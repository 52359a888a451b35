package webhook

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
)

// Check implements catalog.Targets. Its refusals quote no secret, and no URL: that may be one.
func (s *Sender) Check(target client.Push) error {
	if target.PagerDuty != (client.PagerDuty{}) {
		return s.checkPagerDuty(target)
	}
	hook := target.Webhook
	return cmp.Or(s.checkURL("push.webhook.url", hook.URL), checkSecrets(hook.Secrets), checkHeaders(hook.Headers))
}

// checkURL refuses early what the guard would refuse at every attempt.
func (s *Sender) checkURL(field, text string) error {
	u, err := parseURL(text)
	if !clean.Printable(text) || err == nil && strings.ContainsFunc(u.Host, clean.Blank) {
		return refuse.Invalid(field, "has an invisible character inside it; remove that")
	}
	if err != nil || len(text) > limit.URL || s.transports[u.Scheme] == nil || u.Hostname() == "" || !validPort(u.Port()) {
		return refuse.Invalid(field, "must be a URL such as https://example.com/hooks, of %d bytes at most", limit.URL)
	}
	if u.User != nil {
		return refuse.Invalid(field, "holds a user or password, which answers would show; put an Authorization header in headers")
	}
	if address, err := netip.ParseAddr(u.Hostname()); err == nil {
		if err := s.guard.check(u.Scheme, address); err != nil {
			return refuse.Invalid(field, "is blocked: %v", err)
		}
	}
	if u.Scheme == "http" && len(s.guard.allowed) == 0 {
		return refuse.Invalid(field, "is plain HTTP; use HTTPS, or start the server with --allow-target and the "+
			"endpoint's range, such as --allow-target 127.0.0.0/8")
	}
	return nil
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && n > 0
}

func checkSecrets(secrets []string) error {
	for i, secret := range secrets {
		if client.SignWebhook(http.Header{}, "", time.Time{}, nil, secret) != nil {
			return refuse.Invalid(fmt.Sprintf("push.webhook.secrets[%d]", i),
				"must be whsec_ and 24 to 64 bytes in base64, as from: echo whsec_$(openssl rand -base64 32)")
		}
	}
	return refuse.UnlessFew("push.webhook.secrets", len(secrets), limit.Secrets)
}

// ownHeader matches the headers that Reknock or HTTP itself sets.
var ownHeader = regexp.MustCompile(`^(webhook-.*|reknock-.*|(x-)?idempotency-key|host|content-length|` +
	`(proxy-)?connection|keep-alive|transfer-encoding|te|trailer|upgrade|expect)$`)

func checkHeaders(headers map[string]string) error {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		field, lower := "push.webhook.headers."+name, strings.ToLower(name)
		switch value := headers[name]; {
		case !httpguts.ValidHeaderFieldName(name):
			return refuse.Invalid(field, "is not the name of an HTTP header")
		case ownHeader.MatchString(lower):
			return refuse.Invalid(field, "is set by Reknock itself; leave it out")
		case seen[lower]:
			return refuse.Invalid(field, "is given twice")
		case value == "":
			return refuse.Invalid(field, "is empty; give it a value, or leave it out")
		case !httpguts.ValidHeaderFieldValue(value) || len(name)+len(value) > limit.Header:
			return refuse.Invalid(field, "must be one line of text, of %d bytes at most", limit.Header)
		}
		seen[lower] = true
	}
	return refuse.UnlessFew("push.webhook.headers", len(headers), limit.Headers)
}

// NewSecret implements catalog.Targets.
func (*Sender) NewSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}
