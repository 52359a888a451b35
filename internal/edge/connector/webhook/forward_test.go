package webhook

import (
	"fmt"
	"mime"
	"net/http"
	"strings"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/limit"
)

// received returns what an endpoint with a static X-Static gets of a push with these headers.
func received(t *testing.T, headers map[string]string) http.Header {
	got := make(chan http.Header, 1)
	sender, hook := endpoint(t, func(_ http.ResponseWriter, r *http.Request) { got <- r.Header })
	hook.Headers = map[string]string{"X-Static": "ours"}
	push := dispatch.Push{Lease: lease, Target: client.Push{Webhook: hook}}
	push.Headers = headers
	if result := sender.Send(t.Context(), push); result.Failure != nil {
		t.Fatal(result.Failure)
	}
	return <-got
}

func TestAnEventsHeadersPassForNoOther(t *testing.T) {
	headers := map[string]string{"locale": "de-CH", "author": "Ada"}
	for name := range strings.FieldsSeq(`x-static X_Static Idempotency-Key idempotency_key reknock-attempt Reknock-Receipt webhook-id webhook-signature Host User-Agent
		Content-Type Content-Length Content-Encoding Transfer-Encoding Connection Expect Authorization Cookie X-Api-Key X-Forwarded-For X-Real-IP X-HTTP-Method-Override
		traceparent password access_token x-goog-api-key X-Auth jwt`) {
		headers[name] = "forged"
	}
	got := received(t, headers)
	if got.Get("Locale")+got.Get("Author") != "de-CHAda" || got.Get("X-Static") != "ours" || strings.Contains(fmt.Sprint(got), "forged") {
		t.Error(got)
	}
}

func TestAnEventsHeadersAddNoLine(t *testing.T) {
	for _, value := range []string{"é\r\nX-Added: 1\r\n\r\n\x00", "=?utf-8?q?a?=", " a\t"} {
		got := received(t, map[string]string{"note": value, "a: b": "1"})
		if decoded, err := new(mime.WordDecoder).DecodeHeader(got.Get("Note")); err != nil || decoded != value || got.Get("X-Added") != "" || got.Get("a%3A%20b") != "1" {
			t.Error(got, err)
		}
	}
}

func TestHeadersThatNoServerWouldTakeAreCounted(t *testing.T) {
	headers := map[string]string{"a-stack-trace": strings.Repeat("x", 20_000)}
	for i := range limit.Forwarded + 2 {
		headers[fmt.Sprintf("h%02d", i)] = "1"
	}
	if got := received(t, headers); got.Get("H00") != "1" || got.Get("Reknock-Headers-Omitted") != "3" {
		t.Error(got)
	}
}
