package strict

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
)

// aboveZero is the pattern on durations for which an explicit zero would read, in Go, as "use the default".
const aboveZero = "[1-9]"

// walk holds JSON against a schema token by token. It builds nothing, so it stops
// an oversized list before that takes any memory.
type walk struct {
	*schema
	tokens *jsontext.Decoder
}

func (w *walk) value(s *huma.Schema) error {
	switch s = w.resolve(s); s.Type {
	case "":
		return w.tokens.SkipValue()
	case huma.TypeObject:
		return w.object(s)
	case huma.TypeArray:
		return w.array(s)
	}
	return w.scalar(s)
}

func (w *walk) object(s *huma.Schema) error {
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
		if err := w.member(s, name, seen); err != nil {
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

func (w *walk) member(object *huma.Schema, name string, seen []string) error {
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
		return w.tokens.SkipValue()
	}
	return w.value(s)
}

func (w *walk) array(s *huma.Schema) error {
	if err := w.open('[', "a list"); err != nil {
		return err
	}
	most := limit.Selection // no list is longer
	if s.MaxItems != nil {
		most = *s.MaxItems
	}
	n := 0
	for ; w.tokens.PeekKind() != ']'; n++ {
		if err := w.value(s.Items); err != nil {
			return err
		}
		if n == most {
			return refuse.Field(client.CodeTooLarge, fieldAt(w.tokens.StackPointer().Parent()),
				"has more than %d entries; send them in several requests", most)
		}
	}
	_, err := w.tokens.ReadToken()
	if err == nil && s.MinItems != nil && n < *s.MinItems {
		return refuse.Invalid(w.field(), "is empty; give it a value, or leave it out")
	}
	return err
}

func (w *walk) open(kind jsontext.Kind, what string) error {
	token, err := w.tokens.ReadToken()
	if err == nil && token.Kind() != kind {
		return refuse.Invalid(w.field(), "must be %s", what)
	}
	return err
}

func (w *walk) scalar(s *huma.Schema) error {
	token, err := w.tokens.ReadToken()
	if err != nil {
		return err
	}
	var value any = struct{}{} // of no type that a schema allows
	switch token.Kind() {
	case '"':
		value = token.String()
	case '0':
		value, _ = token.Float() // out of range, it is the nearest float, and Unmarshal refuses it
	case 't', 'f':
		value = token.Bool()
	}
	if s.Format == "date-time" && token.Kind() == '"' {
		return nil // client.Time has the last word, and a clearer one
	}
	var result huma.ValidateResult
	huma.Validate(w.registry, s, huma.NewPathBuffer(nil, 0), huma.ModeWriteToServer, value, &result)
	if len(result.Errors) == 0 {
		return nil
	}
	return refuse.Invalid(w.field(), "%s", complaint(s, value, result.Errors[0]))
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
