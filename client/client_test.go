package client_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
)

func TestDurations(t *testing.T) {
	for in, want := range map[string]string{
		"0s": "0s", "500ms": "500ms", "90s": "1m30s", "1h30m": "1h30m", "1d": "24h", "7d": "7d", "2d12h": "2d12h",
		"1.5s": "1s500ms", "0.5d": "12h", "0.0001s": "1ms", "8.2s": "8s200ms",
	} {
		if got, err := client.ParseDuration(in); err != nil || got.String() != want {
			t.Errorf("%q: got %s (%v), want %s", in, got, err, want)
		}
	}
	for _, in := range []string{"", "5", "-5s", "+5s", "soon", "1 h", "1w", "1s ", "1e3s", "110000d", "99999d99999d"} {
		if got, err := client.ParseDuration(in); err == nil {
			t.Errorf("%q read as %s", in, got)
		}
	}
}

func TestTimesComeOutInUTCWithMilliseconds(t *testing.T) {
	var moment client.Time
	if err := json.Unmarshal([]byte(`"2030-01-31t10:30:00+01:30"`), &moment); err != nil {
		t.Fatal(err)
	}
	if out, _ := json.Marshal(moment); string(out) != `"2030-01-31T09:00:00.000Z"` {
		t.Errorf("got %s", out)
	}
	if !moment.Std().Equal(time.Date(2030, 1, 31, 9, 0, 0, 0, time.UTC)) {
		t.Errorf("got %s", moment)
	}
}

func TestAPayloadCannotAddFields(t *testing.T) {
	event := client.Event{Topic: "t", Payload: []byte(`1,"queues":["other"]`)}
	if data, err := event.MarshalJSON(); err == nil {
		t.Errorf("wrote %s", data)
	}
}

func TestAProxysAnswerMeansUnreachable(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<html>", http.StatusBadGateway)
	}))
	defer proxy.Close()
	_, err := client.New(proxy.URL, "token", client.WithRetries(0)).Queue(t.Context(), "sms")
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != http.StatusBadGateway || refusal.Code != client.CodeUnreachable {
		t.Errorf("got %#v", err)
	}
}

func TestIDsAreUUIDsInTheOrderOfTheirMaking(t *testing.T) {
	form, last := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`), ""
	for range 10_000 {
		id := client.NewID()
		if !form.MatchString(id) || id <= last {
			t.Fatalf("%s came after %s", id, last)
		}
		last = id
	}
}

func TestAHandlerCanBeTestedWithWorkThatNoWorkerHasMade(t *testing.T) {
	work := &client.Work{Lease: client.Lease{Payload: []byte("7")}}
	work.Progress(50)
	var n int
	if err := work.Decode(&n); err != nil || n != 7 {
		t.Errorf("got %d (%v)", n, err)
	}
}
