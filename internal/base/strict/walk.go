package strict

import (
	"bytes"
	"encoding"
	stdjson "encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
)

// aboveZero is the pattern on durations for which an explicit zero would read, in Go, as "use the default".
const aboveZero = "[1-9]"

// walk holds JSON against a schema token by token, and fills a Go value as it goes. So it stops an oversized list before that takes much memory.
// Each method takes the value to fill, which may be the zero Value to fill nothing.
type walk struct {
	*schema
	data   []byte
	tokens *jsontext.Decoder

	path   huma.PathBuffer
	result huma.ValidateResult
}

// value itself fills what batches are made of: structs, lists, text and payloads. It checks all else, and leaves that to package json.
func (w *walk) value(s *huma.Schema, into reflect.Value) error {
	s = w.resolve(s)
	switch kind := into.Kind(); {
	case s.Type == huma.TypeObject && (kind == reflect.Struct || kind == reflect.Invalid):
		return w.object(s, into)
	case s.Type == huma.TypeArray && (kind == reflect.Slice || kind == reflect.Invalid):
		return w.array(s, into)
	case s.Type == "" && kind == reflect.Invalid:
		return w.tokens.SkipValue()
	case kind == reflect.Invalid || into.Type() == reflect.TypeFor[string]():
		return w.scalar(s, into)
	}
	return w.whole(s, into)
}

// anything is the schema that allows all.
var anything = &huma.Schema{}

func (w *walk) whole(s *huma.Schema, into reflect.Value) error {
	from := w.tokens.InputOffset()
	if err := w.value(s, reflect.Value{}); err != nil || !into.IsValid() {
		return err
	}
	text := bytes.TrimLeft(w.data[from:w.tokens.InputOffset()], ":, \t\r\n")
	if raw, isRaw := into.Addr().Interface().(*stdjson.RawMessage); isRaw {
		*raw = bytes.Clone(text) // or a payload that is kept would keep the whole request
		return nil
	}
	err := json.Unmarshal(text, into.Addr().Interface(), tolerant)
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	field := fieldAt(w.tokens.StackPointer() + wrong.JSONPointer)
	if reflect.PointerTo(wrong.GoType).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return refuse.Invalid(field, "%v", wrong.Err)
	}
	return refuse.Invalid(field, "must be a whole number in plain digits, and not a huge one")
}

func (w *walk) object(s *huma.Schema, into reflect.Value) error {
	if err := w.open('{', "an object"); err != nil {
		return err
	}
	seen := make([]string, 0, 8)
	for w.tokens.PeekKind() != '}' {
		key, err := w.tokens.ReadToken()
		if err != nil {
			return err
		}
		name := key.String()
		if err := w.member(s, name, seen, into); err != nil {
			return err
		}
		seen = append(seen, name)
	}
	if _, err := w.tokens.ReadToken(); err != nil {
		return err
	}
	for _, name := range s.Required {
		if !slices.Contains(seen, name) {
			return refuse.Invalid(fieldAt(w.tokens.StackPointer().AppendToken(name)), "is required")
		}
	}
	return nil
}

func (w *walk) member(object *huma.Schema, name string, seen []string, of reflect.Value) error {
	s := member(object, name)
	switch {
	case s == nil:
		known := slices.Sorted(maps.Keys(object.Properties))
		return refuse.Invalid(w.field(), "is not known here; the fields are: %s", strings.Join(known, ", "))
	case slices.Contains(seen, name):
		return refuse.Invalid(w.field(), "is given twice")
	case len(seen) == limit.Batch:
		return refuse.Invalid(w.field(), "is one of too many entries")
	case w.tokens.PeekKind() == 'n' && !slices.Contains(object.Required, name):
		return w.whole(anything, fieldOf(of, name))
	}
	return w.value(s, fieldOf(of, name))
}

func (w *walk) array(s *huma.Schema, into reflect.Value) error {
	if err := w.open('[', "a list"); err != nil {
		return err
	}
	most := limit.Selection // no list is longer
	if s.MaxItems != nil {
		most = *s.MaxItems
	}
	n := 0
	for ; w.tokens.PeekKind() != ']'; n++ {
		if err := w.value(s.Items, grow(into)); err != nil {
			return err
		}
		if n == most {
			return refuse.Field(client.CodeTooLarge, fieldAt(w.tokens.StackPointer().Parent()),
				"has more than %d entries; send them in several requests", most)
		}
	}
	if into.IsValid() && n == 0 { // an empty list is not one that was left out
		into.Set(reflect.MakeSlice(into.Type(), 0, 0))
	}
	_, err := w.tokens.ReadToken()
	if err == nil && s.MinItems != nil && n < *s.MinItems {
		return refuse.Invalid(w.field(), "is empty; give it a value, or leave it out")
	}
	return err
}

// grow adds an element to a slice, and returns that.
func grow(slice reflect.Value) reflect.Value {
	if !slice.IsValid() {
		return slice
	}
	slice.Grow(1)
	slice.SetLen(slice.Len() + 1)
	return slice.Index(slice.Len() - 1)
}

func (w *walk) open(kind jsontext.Kind, what string) error {
	token, err := w.tokens.ReadToken()
	if err == nil && token.Kind() != kind {
		return refuse.Invalid(w.field(), "must be %s", what)
	}
	return err
}

func (w *walk) scalar(s *huma.Schema, into reflect.Value) error {
	token, err := w.tokens.ReadToken()
	if err != nil {
		return err
	}
	var value any = struct{}{} // of no type that a schema allows
	switch token.Kind() {
	case '"':
		text := token.String()
		if into.IsValid() {
			into.SetString(text)
		}
		value = text
	case '0':
		value, _ = token.Float() // out of range, it is the nearest float, and Unmarshal refuses it
	case 't', 'f':
		value = token.Bool()
	}
	if s.Format == "date-time" && token.Kind() == '"' {
		return nil // client.Time has the last word, and a clearer one
	}
	huma.Validate(w.registry, s, &w.path, huma.ModeWriteToServer, value, &w.result)
	if len(w.result.Errors) == 0 {
		return nil
	}
	return refuse.Invalid(w.field(), "%s", complaint(s, value, w.result.Errors[0]))
}

func complaint(s *huma.Schema, value any, err error) string {
	switch {
	case s.Pattern == aboveZero:
		return "must be a duration above zero, such as 500ms, 90s, 1h30m or 7d"
	case s.MinLength != nil && value == "":
		return "is empty; give it a value, or leave it out"
	}
	detail, _ := errors.AsType[*huma.ErrorDetail](err)
	return "is not valid: " + detail.Message
}

func (w *walk) field() string { return fieldAt(w.tokens.StackPointer()) }
