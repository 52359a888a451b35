package strict

import (
	"path"
	"reflect"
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
