package strict

import (
	"net/url"

	"github.com/reknock/reknock/internal/base/refuse"
)

// ParseQuery refuses what URL.Query would drop, since that would widen a filter in silence.
func ParseQuery(raw string) (url.Values, error) {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return nil, refuse.Invalid("the query", "cannot be read (%v); percent-encode its values", err)
	}
	return query, nil
}

// Has reports whether a T has a field of that name.
func Has[T any](name string) bool {
	s := schemaOf[T]()
	return member(s.resolve(s.root), name) != nil
}

// DecodeValues is DecodeText for a query or a form.
func DecodeValues[T any](values url.Values) (T, error) {
	tree := make(map[string]any, len(values))
	for name, list := range values {
		tree[name] = list[0]
		if len(list) > 1 {
			tree[name] = list
		}
	}
	return DecodeText[T](tree)
}
