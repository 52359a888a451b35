package strict_test

import (
	"bytes"
	"encoding/json"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/strict"
)

func FuzzAPayloadComesBackExactly(f *testing.F) {
	for _, seed := range []string{"", "null", " 1e999 ", `{"a" : 1.10, "a":"<\u00e9\ud800>"}`, "\"\xff\"", "\ufeff[]", "1 2", `1,"id":"x"`, "[[["} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		valid := json.Valid([]byte(text))
		if shallow := strings.Count(text, "[")+strings.Count(text, "{") <= limit.JSONDepth; shallow && strict.IsPayload([]byte(text)) != (valid && utf8.ValidString(text)) {
			t.Errorf("IsPayload is wrong about %q", text)
		}
		alone, err := strict.Payload(text)
		if err == nil && !json.Valid(alone) || err != nil && (valid || refuse.As(err) == nil) {
			t.Errorf("%q gives %q, %v", text, alone, err)
		}
		if !strict.IsPayload([]byte(text)) {
			return
		}
		event, err := strict.Decode[client.Event]([]byte(`{"payload":` + text + `,"id":"last"}`))
		if want := strings.TrimSpace(text); err != nil || string(event.Payload) != want || string(alone) != want || event.ID != "last" {
			t.Errorf("%q comes back as %q, and in an event as %q, %v", text, alone, event.Payload, err)
		}
	})
}

func FuzzARefusalNeverQuotesThePayload(f *testing.F) {
	for _, seed := range []string{`"}}`, ``, `\x"}}`, "\n\"}}", `",}}`, `"}}x`, `"},"delay":1}`, `"},"payload":2}`, `"},"run_at":"x"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		const secret = "s3cret"
		_, err := strict.Decode[client.Event]([]byte(`{"payload":{"` + secret + `":"` + secret + rest))
		if err != nil && (refuse.As(err) == nil || strings.Contains(err.Error(), secret) && !strings.Contains(rest, secret)) {
			t.Errorf("%q: %v", rest, err)
		}
	})
}

func FuzzABodyIsRefusedOrReadAsByTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`{"id":"a","queues":["q"],"payload":[1],"run_at":"2030-01-31T09:00:00Z","debounce":{"key":"k","wait":"1s"},"allow_unrouted":true}`,
		`{"name":"q","lease":"30s","max_redrives":3,"topics":["a.*"],"retry":{"max_attempts":5,"by_class":{"404":{"kind":"permanent"}}}}`,
		`{"name":"q","push":{"webhook":{"url":"https://example.com","headers":{"A":"b"}}}}`, `{"name":"q","max_redrives":1e30}`,
		`{"name":"p","rate":"10/s"}`, `{"maybe_sent":null,"delivery_ids":[null]}`, `{"id":"a","id":"b"}`, "\ufeff{}", "null", "{} {}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		agrees[client.Event](t, body)
		agrees[client.QueueSettings](t, body)
		agrees[client.ProviderSettings](t, body)
		agrees[client.Selector](t, body)
		var members map[string]any
		if jsontext.Value(body).IsValid() && json.Unmarshal(body, &members) == nil {
			if want, _ := members["name"].(string); strict.Member(body, "name") != want {
				t.Errorf("the name in %q is %q", body, want)
			}
		}
	})
}

func agrees[T any](t *testing.T, body []byte) {
	got, err := strict.Decode[T](body)
	if err != nil {
		if refuse.As(err) == nil {
			t.Errorf("%q as %T is no refusal: %v", body, got, err)
		}
		return
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	var want T
	standard := json.NewDecoder(bytes.NewReader(body))
	standard.DisallowUnknownFields()
	if err := standard.Decode(&want); err != nil || !json.Valid(body) || !reflect.DeepEqual(got, want) {
		t.Errorf("%q reads as %+v, and not as %+v, %v", body, got, want, err)
	}
}

func FuzzAQueryLosesNoParameter(f *testing.F) {
	for _, seed := range []string{
		"", "entity=a%3Ab+c&class=x", "delivery_ids=a,b&maybe_sent=true", "delivery_ids=a&delivery_ids=b", "delivery_ids=,", "class=a&class=b",
		"class=", "class=a;entity=b", "class=%zz", "class=%ff", "dead_after=2030-01-31T09:00:00Z", "unknown=1",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		var got client.Selector
		query, err := strict.ParseQuery(raw)
		if err == nil {
			got, err = strict.DecodeValues[client.Selector](query)
		}
		if err != nil {
			if refuse.As(err) == nil {
				t.Errorf("%q is no refusal: %v", raw, err)
			}
			return
		}
		var set map[string]any
		if data, err := json.Marshal(got); err != nil || json.Unmarshal(data, &set) != nil {
			t.Fatalf("%+v cannot be written: %v", got, err)
		}
		for pair := range strings.FieldsFuncSeq(raw, func(r rune) bool { return r == '&' }) {
			name, _, _ := strings.Cut(pair, "=")
			if name, _ = url.QueryUnescape(name); set[name] == nil {
				t.Errorf("%q reads as %v, without %q", raw, set, name)
			}
		}
		if want := string([]rune(query.Get("class"))); got.Class != want {
			t.Errorf("%q has the class %q, and not %q", raw, want, got.Class)
		}
	})
}
