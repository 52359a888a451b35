package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/client/reknocktest"
	"github.com/reknock/reknock/internal/base/limit"
)

func TestRetryAfterInAllItsForms(t *testing.T) {
	now := time.Date(2030, time.January, 2, 3, 4, 5, 0, time.UTC)
	for value, wanted := range map[string]time.Duration{
		"120":                               2 * time.Minute,
		" 1.5 ":                             1500 * time.Millisecond,
		"Wed, 02 Jan 2030 03:05:05 GMT":     time.Minute,
		"Wednesday, 02-Jan-30 03:05:05 GMT": time.Minute,
		"Wed Jan  2 03:05:05 2030":          time.Minute,
		"Wed, 02 Jan 2030 03:00:00 GMT":     0,
		strings.Repeat("9", 400):            limit.Delay,
		"Fri, 31 Dec 9999 23:59:59 GMT":     limit.Delay,
		"-5":                                0,
		"NaN":                               0,
		"soon":                              0,
		"":                                  0,
	} {
		header := http.Header{"Retry-After": {value}, "Date": {now.Format(http.TimeFormat)}}
		failure, _ := errors.AsType[*client.Failure](client.CheckResponse(&http.Response{StatusCode: http.StatusTooManyRequests, Header: header}))
		if got := failure.RetryAfter; got != wanted {
			t.Errorf("%q is %s", value, got)
		}
	}
}

func TestRealErrorsOfTheNetworkAreClassedAsForAPush(t *testing.T) {
	t.Parallel()
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/reset":
			panic(http.ErrAbortHandler)
		case "/half":
			w.Header().Set("Content-Length", "100")
		case "/slow":
			<-r.Context().Done()
		default:
			w.WriteHeader(http.StatusGatewayTimeout)
		}
	}))
	defer provider.Close()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	gone := httptest.NewServer(nil)
	gone.Close()
	noNames := &net.Dialer{Resolver: &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("there is no name server in this test")
	}}}
	web := &http.Client{Transport: &http.Transport{DialContext: noNames.DialContext, ResponseHeaderTimeout: time.Second}}

	s := reknocktest.Start(t, reknocktest.WithConfig("queues: [{name: q, retry: {base: 1h}}]\nproviders: [{name: q, adaptive: false}]"))
	want := map[string]string{
		provider.URL + "/reset":    "unavailable connection true",
		provider.URL + "/slow":     "unavailable timeout true",
		provider.URL + "/gateway":  "unavailable http_504 true",
		provider.URL + "/half":     "transient error true",
		"htp://typo/":              "transient error false",
		untrusted.URL + "/":        "unavailable tls false",
		gone.URL + "/":             "unavailable connection false",
		"http://provider.invalid/": "unavailable dns false",
	}
	urls := map[string]string{}
	for url := range want {
		published, err := s.Publish(t.Context(), client.Event{Queues: []string{"q"}, Payload: fmt.Appendf(nil, "%q", url)})
		if err != nil {
			t.Fatal(err)
		}
		urls[published.Deliveries[0].ID] = url
	}
	err := s.Work(t.Context(), "q", func(_ context.Context, work *client.Work) error {
		response, err := web.Get(urls[work.DeliveryID] + "?token=hunter2")
		if err != nil {
			return fmt.Errorf("sending: %w", err)
		}
		defer response.Body.Close()
		_, err = io.ReadAll(response.Body)
		return errors.Join(err, client.CheckResponse(response))
	}, quietly(client.WorkOptions{Concurrency: 10, Limit: len(want)}))
	if err != nil {
		t.Fatal(err)
	}
	for id, url := range urls {
		d, err := s.Delivery(t.Context(), id)
		if got := fmt.Sprint(d.History[0].Outcome, " ", d.Class, " ", d.MaybeSent); err != nil || got != want[url] || strings.Contains(d.Error, "hunter2") {
			t.Errorf("%s: %s, %q (%v)", url, got, d.Error, err)
		}
	}
}
