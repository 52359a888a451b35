package strict

import (
	"cmp"
	"path"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
)

// schema describes one Go type. Each has a registry of its own, which is never
// written again and so needs no lock.
type schema struct {
	registry huma.Registry
	root     *huma.Schema
}

var schemas sync.Map

func schemaOf[T any]() *schema {
	t := reflect.TypeFor[T]()
	if s, ok := schemas.Load(t); ok {
		return s.(*schema)
	}
	registry := huma.NewMapRegistry("#/", fullName)
	s := &schema{registry: registry, root: registry.Schema(t, true, "Root")}
	schemas.Store(t, s)
	return s
}

func (s *schema) resolve(part *huma.Schema) *huma.Schema {
	if part != nil && part.Ref != "" {
		return s.registry.SchemaFromRef(part.Ref)
	}
	return part
}

// member returns the schema of an object's member, or nil if it can have none of that name.
func member(object *huma.Schema, name string) *huma.Schema {
	if values, isMap := object.AdditionalProperties.(*huma.Schema); isMap {
		return values
	}
	return object.Properties[name]
}

// fullName keeps apart the types that two packages call the same.
func fullName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return path.Base(t.PkgPath()) + huma.DefaultSchemaNamer(t, hint)
}

// fieldPlaces has, for each struct type, the index of each field under its JSON name.
var fieldPlaces sync.Map

// fieldOf returns a field of a struct by a name that its schema has, or the zero Value for that.
func fieldOf(of reflect.Value, name string) reflect.Value {
	if !of.IsValid() {
		return of
	}
	places, known := fieldPlaces.Load(of.Type())
	if !known {
		places = placesIn(of.Type())
		fieldPlaces.Store(of.Type(), places)
	}
	return of.FieldByIndex(places.(map[string][]int)[name])
}

func placesIn(t reflect.Type) map[string][]int {
	places := map[string][]int{}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		name = cmp.Or(name, field.Name)
		if outer := places[name]; outer == nil || len(field.Index) < len(outer) {
			places[name] = field.Index
		}
	}
	return places
}
