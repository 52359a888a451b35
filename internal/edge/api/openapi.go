package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/rules/delivery"
)

const introduction = `Reknock keeps a durable record for each event and subscriber, retries within bounds, ` +
	`and lets an operator redrive exactly what failed.

GET reads, POST changes, and success is 200. A 200 to a change comes after it is on disk. A body is read as JSON ` +
	`whatever its Content-Type, and an unknown field is refused. Errors are RFC 9457 problem documents with a ` +
	`stable code. Times are RFC 3339. Durations are strings such as 500ms, 90s, 1h30m or 7d.

Each route names the scope that it needs under security, and has a curl command under x-codeSamples. That needs ` +
	`REKNOCK_TOKEN, and a receipt in it stands for one that queue/consume gave you.`

// document is the OpenAPI document, which grows as routes are added.
type document struct {
	*huma.OpenAPI
}

// duration gives client.Duration a format, for generators. That of JSON Schema would mean ISO 8601.
type duration string

// Schema implements huma.SchemaProvider.
func (duration) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Format: "reknock-duration"}
}

// code and state name their values without an enum, which would close a generated type to those of a later release.
type (
	code  string
	state string
)

// Schema implements huma.SchemaProvider.
func (code) Schema(huma.Registry) *huma.Schema { return openEnum(client.Codes()) }

// Schema implements huma.SchemaProvider.
func (state) Schema(huma.Registry) *huma.Schema { return openEnum(delivery.States) }

func openEnum(values any) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Extensions: map[string]any{"x-extensible-enum": values}}
}

func newDocument() *document {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[client.Duration](), reflect.TypeFor[duration]())
	schemas.RegisterTypeAlias(reflect.TypeFor[client.Code](), reflect.TypeFor[code]())
	schemas.RegisterTypeAlias(reflect.TypeFor[client.State](), reflect.TypeFor[state]())
	return &document{&huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title: "Reknock", Version: "1", Description: introduction,
			License: &huma.License{Name: "Apache-2.0", Identifier: "Apache-2.0"},
		},
		Servers: []*huma.Server{{
			URL: "{url}", Description: "Your server",
			Variables: map[string]*huma.ServerVariable{"url": {Default: client.DefaultURL}},
		}},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
		},
	}}
}

func (d *document) add(method string, r route, in, out reflect.Type) {
	op := d.operation(method, "/v1/"+r.path, r.summary, r.scopes())
	op.Description = r.detail
	target := strings.Replace(op.Path, "{"+r.parameter()+"}", r.name, 1)
	if name := r.parameter(); name != "" {
		op.Parameters = []*huma.Param{
			{Name: name, In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}, Example: r.name},
		}
	}
	if r.documented != nil {
		in = reflect.TypeOf(r.documented)
	}
	if method == http.MethodPost {
		body := &huma.MediaType{Schema: d.schema(in, false), Example: json.RawMessage(r.example)}
		op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/json": body}}
		op.Extensions = curl(target, true, " -d '"+r.example+"'")
	} else {
		op.Parameters = append(op.Parameters, d.queryParameters(in, r.example)...)
		op.Extensions = curl(strings.TrimSuffix(target+"?"+r.example, "?"), true, "")
	}
	op.Responses["200"].Content = map[string]*huma.MediaType{"application/json": {Schema: d.schema(out, true)}}
	d.AddOperation(op)
}

// addPlain adds a route that takes nothing, and whose answer has no schema. Without a scope it is open to all.
func (d *document) addPlain(path, summary string, scopes ...client.Scope) {
	op := d.operation(http.MethodGet, path, summary, scopes)
	op.Description, op.Tags = summary+".", []string{"server"}
	op.Extensions = curl(path, len(scopes) > 0, "")
	d.AddOperation(op)
}

func (d *document) operation(method, path, summary string, scopes []client.Scope) *huma.Operation {
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "/v1"), "/{")
	words := strings.Split(name[1:], "/")
	problem := &huma.MediaType{Schema: d.schema(reflect.TypeFor[client.Error](), true)}
	op := &huma.Operation{
		Method: method, Path: path, Summary: summary, OperationID: strings.Join(words, "-"), Tags: words[:1],
		Security: []map[string][]string{}, // an empty list says that the route is open
		Responses: map[string]*huma.Response{
			"200":     {Description: "Success"},
			"default": {Description: "A refusal", Content: map[string]*huma.MediaType{"application/problem+json": problem}},
		},
	}
	for _, scope := range scopes {
		op.Security = append(op.Security, map[string][]string{"token": {string(scope)}})
	}
	return op
}

// schema returns a reference to the schema of t. Answers may gain fields in a
// later release, so a schema that first appears in one is left open.
func (d *document) schema(t reflect.Type, answer bool) *huma.Schema {
	known := maps.Clone(d.Components.Schemas.Map())
	ref := d.Components.Schemas.Schema(t, true, "")
	for name, s := range d.Components.Schemas.Map() {
		if known[name] != nil {
			continue
		}
		if answer {
			s.AdditionalProperties = nil
		}
		for _, property := range s.Properties {
			property.Nullable = false
		}
	}
	return ref
}

func (d *document) queryParameters(t reflect.Type, example string) (list []*huma.Param) {
	examples, _ := url.ParseQuery(example) // a test runs the examples
	s := huma.SchemaFromType(d.Components.Schemas, t)
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		property := s.Properties[name]
		property.Nullable = false
		p := &huma.Param{
			Name: name, In: "query", Required: slices.Contains(s.Required, name),
			Description: property.Description, Schema: property,
		}
		if examples.Has(name) {
			p.Example = examples.Get(name)
			if property.Type == huma.TypeInteger || property.Type == huma.TypeBoolean {
				p.Example = json.RawMessage(examples.Get(name))
			}
		}
		list = append(list, p)
	}
	return list
}

func curl(target string, needsToken bool, more string) map[string]any {
	if needsToken {
		more = ` -H "Authorization: Bearer $REKNOCK_TOKEN"` + more
	}
	source := fmt.Sprintf("curl '%s%s'%s", client.DefaultURL, target, more)
	return map[string]any{"x-codeSamples": []map[string]string{{"lang": "Shell", "source": source}}}
}
