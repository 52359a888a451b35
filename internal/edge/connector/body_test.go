package connector

import (
	"bytes"
	"testing"

	"github.com/reknock/reknock/internal/base/strict"
)

func FuzzAnyBodyIsAPayloadAndComesBack(f *testing.F) {
	for _, seed := range []string{
		"", "1", " [1] \n", "text", "\xff", "\"\xff\"", "\x00\x00\x00", `"\ud800"`, `{"a":1,"a":2}`, "null",
		`{"reknock_text":"x"}`, `{"reknock_base64":""}`, `{"reknock_base64":"!"}`, `{"reknock_text":null}`, `{"reknock_text":"x","more":1}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		payload := PayloadOf(body)
		if back, _ := BodyOf(payload); !bytes.Equal(back, body) || !strict.IsPayload(payload) {
			t.Errorf("%q is carried as %q, and comes back as %q", body, payload, back)
		}
	})
}
