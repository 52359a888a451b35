package live

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/client/reknocktest"
)

func secretOf(letter string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(letter, 32)))
}

func TestARealPushIsVerifiedAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	pushes := make(chan client.Pushed, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		pushed, err := client.VerifyWebhook(r, secretOf("o"), secretOf("b"))
		if pushes <- pushed; err != nil {
			t.Error(err)
		}
	}))
	defer receiver.Close()
	s := reknocktest.Start(t)
	hook := client.Webhook{URL: receiver.URL, Secrets: []string{secretOf("a"), secretOf("b")}}
	if _, err := s.SetQueue(t.Context(), client.QueueSettings{Name: "q", Topics: []string{"t"}, Push: &client.Push{Webhook: hook}}); err != nil {
		t.Fatal(err)
	}
	s.Restart()
	if _, err := s.Publish(t.Context(), client.Event{ID: "é 4+2/x", Topic: "t", Payload: []byte(`{"a": 1.10}`)}); err != nil {
		t.Fatal(err)
	}
	got := <-pushes
	if want := (client.Pushed{Key: got.Key, Payload: []byte(`{"a": 1.10}`), EventID: "é 4+2/x", Topic: "t", Attempt: 1}); got.Key == "" || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestACallThatWasNotSignedJustSoIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		body, secret, header string
		age                  time.Duration
		want                 client.Code
	}{
		"sound":          {"1", secretOf("a"), "", 4 * time.Minute, ""},
		"another body":   {"2", secretOf("a"), "", 0, client.CodeInvalidSignature},
		"another secret": {"1", secretOf("b"), "", 0, client.CodeInvalidSignature},
		"old":            {"1", secretOf("a"), "", 6 * time.Minute, client.CodeInvalidSignature},
		"early":          {"1", secretOf("a"), "", -6 * time.Minute, client.CodeInvalidSignature},
		"no id":          {"1", secretOf("a"), "Webhook-Id", 0, client.CodeInvalidSignature},
		"no time":        {"1", secretOf("a"), "Webhook-Timestamp", 0, client.CodeInvalidSignature},
		"no signature":   {"1", secretOf("a"), "Webhook-Signature", 0, client.CodeInvalidSignature},
		"unset secret":   {"1", "", "", 0, client.CodeInvalid},
	} {
		request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(c.body))
		if err := client.SignWebhook(request.Header, "key", time.Now().Add(-c.age), []byte("1"), secretOf("a")); err != nil {
			t.Fatal(err)
		}
		request.Header.Del(c.header)
		if _, err := client.VerifyWebhook(request, c.secret); client.CodeOf(err) != c.want {
			t.Errorf("%s: %v", name, err)
		}
	}
}
