package console

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

type referenceView struct {
	Introduction []string
	Groups       []routeGroup
	Types        []typeView
}

type routeGroup struct {
	Name   string
	Routes []routeView
}

type routeView struct {
	*huma.Operation
	Scope, Sample string
	Fields        []field // of its path and query, or of its body
	Answer        typeName
}

type typeView struct {
	Name   string
	Fields []field
}

type field struct {
	Name, Description, Bounds string
	Type                      typeName
	Required                  bool
}

// typeName is a type in words, which may end in the name of one that has its own entry.
type typeName struct{ Words, Named string }

func (c *console) operations() (all []*huma.Operation) {
	for _, item := range c.routes.Document.Paths {
		all = append(all, cmp.Or(item.Get, item.Post))
	}
	return slices.SortedFunc(slices.Values(all), func(a, b *huma.Operation) int {
		return cmp.Or(cmp.Compare(a.Tags[0], b.Tags[0]), cmp.Compare(a.Path, b.Path))
	})
}

// operation panics if there is none of that id, and so at the start of any server or test.
func (c *console) operation(id string) *huma.Operation {
	all := c.operations()
	return all[slices.IndexFunc(all, func(op *huma.Operation) bool { return op.OperationID == id })]
}

// scopeOf returns an operator's scope, and "" for a route that is open to all.
func scopeOf(op *huma.Operation) string {
	if len(op.Security) == 0 {
		return ""
	}
	return op.Security[0]["token"][0]
}

func (c *console) referencePage(*visit) (page, error) {
	doc := c.routes.Document
	schemas := doc.Components.Schemas
	view := referenceView{Introduction: strings.Split(doc.Info.Description, "\n\n")}
	for _, op := range c.operations() {
		if len(view.Groups) == 0 || view.Groups[len(view.Groups)-1].Name != op.Tags[0] {
			view.Groups = append(view.Groups, routeGroup{Name: op.Tags[0]})
		}
		group := &view.Groups[len(view.Groups)-1]
		group.Routes = append(group.Routes, describeRoute(op, schemas))
	}
	for _, name := range slices.Sorted(maps.Keys(schemas.Map())) {
		view.Types = append(view.Types, typeView{name, fieldsOf(schemas.Map()[name])})
	}
	return page{template: "reference", Title: "API reference", Section: "/reference", Data: view}, nil
}

func describeRoute(op *huma.Operation, schemas huma.Registry) routeView {
	const json = "application/json"
	r := routeView{Operation: op, Scope: scopeOf(op), Sample: op.Extensions["x-codeSamples"].([]map[string]string)[0]["source"]}
	for _, p := range op.Parameters {
		f := describeField(p.Name, p.Schema, p.Required)
		if p.In == "path" {
			f.Description = "In the path."
		}
		r.Fields = append(r.Fields, f)
	}
	if op.RequestBody != nil {
		body := op.RequestBody.Content[json].Schema
		r.Fields = append(r.Fields, fieldsOf(cmp.Or(schemas.SchemaFromRef(body.Ref), body))...)
	}
	if answer := op.Responses["200"].Content[json]; answer != nil {
		r.Answer = typeOf(answer.Schema)
	}
	return r
}

// fieldsOf puts those that are required first.
func fieldsOf(s *huma.Schema) (fields []field) {
	for _, required := range []bool{true, false} {
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			if slices.Contains(s.Required, name) == required {
				fields = append(fields, describeField(name, s.Properties[name], required))
			}
		}
	}
	return fields
}

func describeField(name string, s *huma.Schema, required bool) field {
	var bounds []string
	if choices := cmp.Or(s.Items, s).Enum; len(choices) > 0 {
		bounds = append(bounds, "One of: "+strings.ReplaceAll(strings.Trim(fmt.Sprint(choices), "[]"), " ", ", ")+".")
	}
	if s.Minimum != nil {
		bounds = append(bounds, fmt.Sprintf("At least %v.", *s.Minimum))
	}
	if s.Maximum != nil {
		bounds = append(bounds, fmt.Sprintf("At most %v.", *s.Maximum))
	}
	if s.Default != nil {
		bounds = append(bounds, fmt.Sprintf("Default: %v.", s.Default))
	}
	return field{Name: name, Description: s.Description, Bounds: strings.Join(bounds, " "), Type: typeOf(s), Required: required}
}

var formats = map[string]string{"date-time": "time", "reknock-duration": "duration"}

func typeOf(s *huma.Schema) typeName {
	within := func(words string, inner *huma.Schema) typeName {
		t := typeOf(inner)
		return typeName{words + t.Words, t.Named}
	}
	if values, isMap := s.AdditionalProperties.(*huma.Schema); isMap {
		return within("map of ", values)
	}
	switch {
	case s.Ref != "":
		return typeName{Named: path.Base(s.Ref)}
	case s.Items != nil:
		return within("list of ", s.Items)
	}
	return typeName{Words: cmp.Or(formats[s.Format], s.Type, "any JSON")}
}
