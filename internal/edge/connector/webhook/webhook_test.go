package webhook

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
)

var (
	loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}

	lease = client.Lease{
		Key: "key_1", EventID: "order 42/é", Topic: "order.paid", Attempt: 2, MaybeSent: true,
		Payload: []byte(`{"z":9007199254740993, "a":1.10}`),
	}
)

// endpoint starts a receiver, and a sender that may reach it.
func endpoint(t *testing.T, handler http.HandlerFunc) (*Sender, client.Webhook) {
	t.Helper()
	receiver, sender := httptest.NewServer(handler), New(loopback)
	t.Cleanup(func() { sender.Close(); receiver.Close() })
	return sender, hookTo(receiver.URL)
}

func hookTo(url string) client.Webhook {
	return client.Webhook{URL: url, Timeout: client.Duration(time.Minute), Secrets: []string{new(Sender).NewSecret()}}
}

func send(t *testing.T, s *Sender, hook client.Webhook) connector.Result {
	t.Helper()
	return s.Send(t.Context(), dispatch.Push{Lease: lease, Target: client.Push{Webhook: hook}})
}

func verdict(r connector.Result) string {
	if r.Failure == nil {
		return "delivered"
	}
	text := fmt.Sprint(r.Failure.Kind, " ", r.Failure.Class)
	if r.Failure.MaybeSent {
		text += ", maybe sent"
	}
	if r.Gone {
		text += ", gone"
	}
	return text
}

func want(t *testing.T, r connector.Result, wanted string) {
	t.Helper()
	if got := verdict(r); got != wanted {
		t.Errorf("got %s (%+v), want %s", got, r.Failure, wanted)
	}
}

func TestEachSecretPassesTheOfficialVerifier(t *testing.T) {
	var header http.Header
	var body []byte
	s, hook := endpoint(t, func(_ http.ResponseWriter, r *http.Request) {
		header = r.Header
		body, _ = io.ReadAll(r.Body)
	})
	hook.Secrets, hook.Headers = append(hook.Secrets, s.NewSecret()), map[string]string{"x-api-key": "k"}
	want(t, send(t, s, hook), "delivered")

	for secret, good := range map[string]bool{hook.Secrets[0]: true, hook.Secrets[1]: true, s.NewSecret(): false} {
		verifier, err := standard.NewWebhook(secret)
		if err != nil {
			t.Fatal(err)
		}
		if err := verifier.Verify(body, header); (err == nil) != good {
			t.Errorf("a secret that is good (%t) gave %v", good, err)
		}
	}
	for name, value := range map[string]string{
		"Webhook-Id": "key_1", "Idempotency-Key": "key_1", "Content-Type": "application/json", "X-Api-Key": "k",
		"Reknock-Event-Id": "order%2042%2F%C3%A9", "Reknock-Topic": "order.paid", "Reknock-Attempt": "2", "Reknock-Maybe-Sent": "true",
	} {
		if got := header.Get(name); got != value {
			t.Errorf("%s is %q", name, got)
		}
	}
	if string(body) != string(lease.Payload) {
		t.Errorf("the body is %s", body)
	}
}

func TestTheStatusTableOverOneConnection(t *testing.T) {
	callers := map[string]bool{}
	s, hook := endpoint(t, func(w http.ResponseWriter, r *http.Request) {
		callers[r.RemoteAddr] = true
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Location", "/200")
		http.Error(w, "a reply", status)
	})
	for wanted, statuses := range map[string][]int{
		"delivered":                       {200, 202, 204, 299},
		"transient http_%d":               {408, 409, 425, 500, 501, 599},
		"unavailable http_%d":             {301, 302, 307, 308, 401, 403, 404, 405, 421, 503, 521, 522, 523},
		"unavailable http_%d, maybe sent": {502, 504, 520, 524},
		"throttled http_%d":               {429},
		"permanent http_%d":               {400, 413, 422, 451},
		"permanent http_%d, gone":         {410},
	} {
		for _, status := range statuses {
			code := strconv.Itoa(status)
			want(t, send(t, s, hookTo(hook.URL+"/"+code)), strings.Replace(wanted, "%d", code, 1))
		}
	}
	if len(callers) != 1 {
		t.Errorf("the calls took %d connections", len(callers))
	}
}

func TestARetryAfterDateIsByTheEndpointsClock(t *testing.T) {
	s, hook := endpoint(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", "Wed, 02 Jan 2002 03:04:05 GMT")
		w.Header().Set("Retry-After", "Wed, 02 Jan 2002 03:05:05 GMT")
		http.Error(w, "down for a minute", http.StatusServiceUnavailable)
	})
	wanted := delivery.Failure{
		Kind: delivery.Unavailable, Class: "http_503", Error: "HTTP 503 Service Unavailable",
		Reply: "down for a minute\n", RetryAfter: time.Minute,
	}
	if got := send(t, s, hook).Failure; *got != wanted {
		t.Errorf("got %+v", got)
	}
}

func TestABodyWithoutEndIsNotWaitedFor(t *testing.T) {
	for name, chunk := range map[string]string{"a flood": strings.Repeat("x", 4096), "a stall": ""} {
		t.Run(name, func(t *testing.T) {
			s, hook := endpoint(t, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				_ = http.NewResponseController(w).Flush()
				for chunk != "" && r.Context().Err() == nil {
					_, _ = io.WriteString(w, chunk)
				}
				<-r.Context().Done()
			})
			hook.Timeout = client.Duration(time.Hour)
			want(t, send(t, s, hook), "delivered")
		})
	}
}

func TestNoAnswerInTimeMayHaveBeenSent(t *testing.T) {
	s, hook := endpoint(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	hook.Timeout = client.Duration(time.Second)
	want(t, send(t, s, hook), "unavailable timeout, maybe sent")
}

func TestABrokenConnectionIsReportedAndNeverRepeatedInSilence(t *testing.T) {
	var calls atomic.Int64
	s, hook := endpoint(t, func(http.ResponseWriter, *http.Request) {
		if calls.Add(1) == 2 { // on a connection that was kept alive, which net/http would retry
			panic(http.ErrAbortHandler)
		}
	})
	want(t, send(t, s, hook), "delivered")
	want(t, send(t, s, hook), "unavailable connection, maybe sent")
	if calls.Load() != 2 {
		t.Errorf("two attempts made %d calls", calls.Load())
	}
}

func TestARefusedConnectionSentNothing(t *testing.T) {
	receiver := httptest.NewServer(http.NotFoundHandler())
	receiver.Close()
	result := send(t, New(loopback), hookTo(receiver.URL+"/a-secret-path"))
	if want(t, result, "unavailable connection"); strings.Contains(result.Failure.Error, "secret") {
		t.Errorf("the error is %s", result.Failure.Error)
	}
}

func TestACertificateMustBeTrusted(t *testing.T) {
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	receiver.EnableHTTP2, receiver.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	receiver.StartTLS()
	defer receiver.Close()
	want(t, send(t, New(loopback), hookTo(receiver.URL)), "unavailable tls")

	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(receiver.Certificate())
	want(t, send(t, newSender(loopback, nil, trust), hookTo(receiver.URL)), "delivered")
}

func TestANameThatDoesNotResolve(t *testing.T) {
	resolver := &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("this test has no name server")
	}}
	want(t, send(t, newSender(nil, resolver, nil), hookTo("https://hooks.invalid./")), "unavailable dns")
}
