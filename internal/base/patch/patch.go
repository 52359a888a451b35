// Package patch works out the settings that a set call asks for, from those that are stored and those that it gives.
package patch

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
)

// Apply returns stored with the settings of given laid over it. Objects are merged at any depth, and a list is one value.
// A zero field of given is left out, so each field of T must be tagged omitzero. One that is zero in the result has its default.
func Apply[T any](stored, given T, change client.Change) (result T, err error) {
	if !change.Replace {
		err = overlay(&result, stored)
	}
	for i, path := range change.Unset {
		if !unset(reflect.ValueOf(&result), path) {
			err = cmp.Or(err, refuse.Invalid(fmt.Sprintf("unset[%d]", i),
				"is %.255q, which is no setting; name one as it is given, with a dot after each object that it is in", path))
		}
	}
	return result, cmp.Or(err, overlay(&result, given))
}

// overlay relies on json.Unmarshal, which merges an object into the struct or map that is there.
func overlay[T any](onto *T, settings T) error {
	data, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, onto)
}

// unset zeroes the setting at a dotted path below v, and reports whether there can be such a setting.
func unset(v reflect.Value, path string) bool {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v = reflect.New(v.Type().Elem()) // there is nothing to unset, but the path must still be right
		}
		return unset(v.Elem(), path)
	case reflect.Map:
		return unsetEntry(v, path)
	case reflect.Struct:
		return unsetField(v, path)
	}
	return false
}

func unsetField(v reflect.Value, path string) bool {
	name, rest, deeper := strings.Cut(path, ".")
	for _, field := range reflect.VisibleFields(v.Type()) {
		if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag == "" || tag != name {
			continue
		}
		if deeper {
			return unset(v.FieldByIndex(field.Index), rest)
		}
		v.FieldByIndex(field.Index).SetZero()
		return true
	}
	return false
}

// unsetEntry tries the whole path as a key first, since a key may have dots of its own.
func unsetEntry(m reflect.Value, path string) bool {
	dot := strings.LastIndexByte(path, '.')
	if key := reflect.ValueOf(path); m.MapIndex(key).IsValid() || dot < 0 {
		m.SetMapIndex(key, reflect.Value{})
		return true
	}
	key, entry := reflect.ValueOf(path[:dot]), reflect.New(m.Type().Elem()).Elem()
	stored := m.MapIndex(key)
	if !stored.IsValid() {
		return true // it may name an entry that is gone already
	}
	entry.Set(stored)
	known := unset(entry, path[dot+1:])
	m.SetMapIndex(key, entry)
	return known
}
