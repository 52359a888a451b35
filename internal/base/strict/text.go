package strict

import (
	"math"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/base/refuse"
)

// DecodeText is Decode for sources in which every value is text, such as a query or
// YAML. tree is made of map[string]any, []any, strings and nil. A string becomes
// the number, boolean or comma-separated list that the schema has in its place.
func DecodeText[T any](tree any) (value T, err error) {
	s := schemaOf[T]()
	data, err := json.Marshal(s.typed(tree, s.root), tolerant, json.Deterministic(true))
	if err != nil {
		return value, refuse.Invalid("the value", "has a key that is not text")
	}
	return Decode[T](data)
}

// typed leaves alone what does not fit, for Decode to refuse.
func (s *schema) typed(node any, part *huma.Schema) any {
	part = s.resolve(part)
	if part == nil {
		return node
	}
	switch n := node.(type) {
	case map[string]any:
		object := make(map[string]any, len(n))
		for name, value := range n {
			object[name] = s.typed(value, member(part, name))
		}
		return object
	case []any:
		list := make([]any, len(n))
		for i, value := range n {
			list[i] = s.typed(value, part.Items)
		}
		return list
	case string:
		return typedText(n, part)
	}
	return node
}

func typedText(text string, s *huma.Schema) any {
	switch s.Type {
	case huma.TypeInteger:
		if n, err := strconv.Atoi(text); err == nil {
			return n
		}
	case huma.TypeNumber:
		if n, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(n) && !math.IsInf(n, 0) {
			return n
		}
	case huma.TypeBoolean:
		if b, err := strconv.ParseBool(text); err == nil {
			return b
		}
	case huma.TypeArray:
		if s.Items.Type == huma.TypeString {
			return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
		}
	}
	return text
}
