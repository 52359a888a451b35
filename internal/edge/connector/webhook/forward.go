package webhook

import (
	"encoding/base64"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/connector"
)

// ofRequest matches, beyond ownHeader, what speaks of the request and not of the event: by which way it
// comes, what its body is, and what it asks for. A publisher could otherwise pose as a proxy.
var ofRequest = regexp.MustCompile(`^((proxy|content|accept|if|sec|x-forwarded|x-original|x-rewrite|x-http-method|x-method|x-envoy|x-middleware|svix)(-.*)?|` +
	`forwarded|via|origin|range|prefer|cache-control|pragma|(x-)?remote-(user|addr|ip)|.*-(real|client|connecting)-ip)$`)

// ofLogin matches what a broker's message may carry for other services of its own system, and a webhook's owner must not see.
var ofLogin = regexp.MustCompile(`auth([^o]|oriz|$)|token|secret|passw|credential|cookie|session|jwt|(api|access|private)-?key`)

// forward adds an event's headers to those of a request, and replaces none. If they would make the request too
// large for a usual server it leaves off the longest, since no redrive could mend that refusal. It counts all that it leaves off.
func forward(h http.Header, headers []connector.Header) {
	if len(headers) == 0 {
		return
	}
	set := map[string]bool{}
	for name := range h {
		set[folded(name)] = true
	}
	slices.SortStableFunc(headers, func(a, b connector.Header) int { return len(a.Value) - len(b.Value) })
	room, added, omitted := limit.ForwardedBytes, 0, 0
	for _, header := range headers {
		if name := folded(header.Name); set[name] || ownHeader.MatchString(name) || ofRequest.MatchString(name) || ofLogin.MatchString(name) {
			omitted++
			continue
		}
		name, value := encode(header)
		room -= len(name) + len(value)
		if room < 0 || added == limit.Forwarded {
			omitted++
			continue
		}
		h.Add(name, value)
		added++
	}
	if omitted > 0 {
		h.Set(connector.OwnPrefix+"headers-omitted", strconv.Itoa(omitted))
	}
}

// folded makes one name of those that PHP, Rails and other frameworks cannot tell apart.
func folded(name string) string { return strings.ToLower(folding.Replace(name)) }

var folding = strings.NewReplacer("_", "-", ".", "-")

// encode keeps a header to one line of ASCII. A value that is not becomes an encoded word of RFC 2047.
func encode(h connector.Header) (name, value string) {
	if !httpguts.ValidHeaderFieldName(h.Name) {
		h.Name = connector.PercentEncode(h.Name)
	}
	if strings.Contains(h.Value, "=?") || h.Value != strings.TrimSpace(h.Value) { // it would pass for encoded, or be trimmed
		return h.Name, "=?utf-8?b?" + base64.StdEncoding.EncodeToString([]byte(h.Value)) + "?="
	}
	return h.Name, mime.BEncoding.Encode("utf-8", h.Value)
}
