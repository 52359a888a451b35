package connector

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/base/strict"
)

// wrapped is the payload of a body that cannot be one itself. Exactly one field is set.
type wrapped struct {
	Text   *string `json:"reknock_text,omitzero"`
	Base64 *[]byte `json:"reknock_base64,omitzero"`
}

// PayloadOf returns a body as it is if that is JSON, and otherwise wrapped. BodyOf is the way back, for any bytes.
func PayloadOf(body []byte) []byte {
	if _, plain := BodyOf(body); plain && strict.IsPayload(body) {
		return body
	}
	return Wrap(body)
}

// Wrap returns bytes as JSON: as text, unless they are not UTF-8, or are mostly characters that would need escaping.
func Wrap(data []byte) []byte {
	if utf8.Valid(data) {
		const slack = 64
		if text, err := json.Marshal(wrapped{Text: new(string(data))}); err == nil && len(text) <= len(data)*4/3+slack {
			return text
		}
	}
	encoded, _ := json.Marshal(wrapped{Base64: &data}) // bytes always encode
	return encoded
}

// BodyOf returns what to send for a payload, and whether that is the payload itself.
func BodyOf(payload []byte) (body []byte, plain bool) {
	var w wrapped
	switch {
	case !bytes.Contains(payload, []byte(`"reknock_`)) || json.Unmarshal(payload, &w, json.RejectUnknownMembers(true)) != nil:
	case w.Text != nil && w.Base64 == nil:
		return []byte(*w.Text), false
	case w.Base64 != nil && w.Text == nil:
		return *w.Base64, false
	}
	return payload, true
}
