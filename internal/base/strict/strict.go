// Package strict reads requests into the wire types. It refuses whatever a type's
// schema does not allow, and names the field. The schemas are those that the
// OpenAPI document shows, so the two cannot disagree.
//
// A payload is checked for syntax and otherwise untouched: it may have numbers that
// no float holds, or a key twice, and it comes out with the bytes that went in.
package strict

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
)

// tolerant lets payloads and error texts through. Outside them, the walk refuses a
// key that comes twice, and the use cases refuse text that was not UTF-8.
var tolerant = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// A decoder is larger than most items of a batch.
var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

func decoderOf(data []byte) *jsontext.Decoder {
	tokens := decoders.Get().(*jsontext.Decoder)
	tokens.Reset(bytes.NewBuffer(data), tolerant)
	return tokens
}

func release(tokens *jsontext.Decoder) {
	tokens.Reset(new(bytes.Buffer)) // lets go of the data
	decoders.Put(tokens)
}

// Decode reads one JSON value into a T. Its errors are refusals. A null reads like
// a field that was left out.
func Decode[T any](data []byte) (value T, err error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	s := schemaOf[T]()
	w := walk{schema: s, data: data, tokens: decoderOf(data)}
	defer release(w.tokens)
	if err := w.value(s.root, reflect.ValueOf(&value).Elem()); err != nil || hasMore(data, w.tokens) {
		return *new(T), cmp.Or(checkSyntax(data), err)
	}
	return value, nil
}

func hasMore(data []byte, tokens *jsontext.Decoder) bool {
	return len(bytes.TrimLeft(data[tokens.InputOffset():], " \t\r\n")) > 0
}

// Payload returns the JSON value in a text, without what surrounds it.
func Payload(text string) ([]byte, error) {
	data := []byte(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
	return data, checkSyntax(data)
}

// IsPayload reports whether data could be published as it is, but for its size.
func IsPayload(data []byte) bool {
	return checkSyntax(data) == nil && (len(data) > limit.Payload || refuse.UnlessPayload(data) == nil)
}

// Member returns one string member of a JSON object, or "". It is for telling
// which type to Decode.
func Member(data []byte, name string) string {
	tokens := decoderOf(data)
	defer release(tokens)
	if first, err := tokens.ReadToken(); err != nil || first.Kind() != '{' {
		return ""
	}
	for tokens.PeekKind() == '"' {
		key, err := tokens.ReadToken()
		if err == nil && key.String() == name && tokens.PeekKind() == '"' {
			value, _ := tokens.ReadToken() // on an error it is no string that the caller knows
			return value.String()
		}
		if err != nil || tokens.SkipValue() != nil {
			break
		}
	}
	return ""
}

// checkSyntax never quotes data.
func checkSyntax(data []byte) error {
	tokens := decoderOf(data)
	defer release(tokens)
	err := tokens.SkipValue()
	where := tokens.InputOffset()
	if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		where = broken.ByteOffset
	}
	var fault string
	switch {
	case errors.Is(err, io.EOF):
		fault = "it is empty"
	case errors.Is(err, io.ErrUnexpectedEOF):
		fault = "it ends too early"
	case err != nil && tokens.StackDepth() > limit.JSONDepth:
		return refuse.With(client.CodeTooLarge, "the JSON is nested more than %d deep", limit.JSONDepth)
	case err != nil:
		fault = fmt.Sprintf("it goes wrong at byte %d", where+1)
	case hasMore(data, tokens):
		fault = fmt.Sprintf("there is more after the value, from byte %d", where+1)
	default:
		return nil
	}
	return refuse.With(client.CodeMalformed, "this is not JSON: %s", fault)
}

// fieldAt writes a JSON pointer as people write a field: retry.base, topics[2].
func fieldAt(pointer jsontext.Pointer) string {
	var field string
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			field += "[" + token + "]"
		} else {
			field = join(field, token)
		}
	}
	return cmp.Or(field, "the value")
}

func join(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}
