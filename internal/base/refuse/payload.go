package refuse

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
)

// UnlessPayload refuses valid JSON that is too large, too deep or not UTF-8.
func UnlessPayload(payload []byte) error { return UnlessValue("payload", payload) }

// UnlessValue is UnlessPayload for a field of another name.
func UnlessValue(field string, payload []byte) error {
	return UnlessValueWithin(field, payload, limit.Payload)
}

// UnlessValueWithin is UnlessValue with another bound on its bytes.
func UnlessValueWithin(field string, payload []byte, most int) error {
	switch {
	case len(payload) > most:
		return Field(client.CodeTooLarge, field,
			"is %d bytes, and may be %d at most; store it elsewhere and send a reference", len(payload), most)
	case !utf8.Valid(payload):
		return Field(client.CodeMalformed, field, "is not UTF-8, as JSON must be; send binary data in base64")
	case tooDeep(payload):
		return Field(client.CodeTooLarge, field, "is nested more than %d deep", limit.JSONDepth)
	}
	return nil
}

// tooDeep expects valid JSON.
func tooDeep(payload []byte) bool {
	if bytes.Count(payload, []byte("["))+bytes.Count(payload, []byte("{")) <= limit.JSONDepth {
		return false
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(payload), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for tokens.StackDepth() <= limit.JSONDepth {
		if _, err := tokens.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
