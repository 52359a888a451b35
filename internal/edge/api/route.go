package api

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/strict"
	"github.com/reknock/reknock/internal/edge/gate"
)

// route is what a route tells the OpenAPI document.
type route struct {
	path      string // below /v1/, with at most one {parameter}, at its end
	scope     client.Scope
	publisher bool // one who could have published the event needs only the scope publish. The use case sees to that
	summary   string
	detail    string
	name      string // an example of the parameter
	example   string // of the body, or of the query
	// documented is the body's type in the document, if that is not the one it is read as.
	documented any
}

func (r route) scopes() []client.Scope {
	if r.publisher {
		return []client.Scope{r.scope, client.ScopePublish}
	}
	return []client.Scope{r.scope}
}

func (r route) parameter() string {
	_, name, _ := strings.Cut(strings.TrimSuffix(r.path, "}"), "{")
	return name
}

// call is who calls a route, and on what.
type call struct {
	gate.Call
	name string // the parameter in the path
}

type handler[In, Out any] func(ctx context.Context, c call, in In) (Out, error)

// none is the query of a route that takes none.
type none struct{}

// get adds a route that reads. Its In comes from the query.
func get[In, Out any](a *api, r route, h handler[In, Out]) {
	add(a, http.MethodGet, r, readQuery[In], h)
}

// post adds a route that changes something. Its In comes from the body.
func post[In, Out any](a *api, r route, h handler[In, Out]) {
	add(a, http.MethodPost, r, readBody[In], h)
}

func add[In, Out any](a *api, method string, r route, read func(*http.Request, call) (In, error), h handler[In, Out]) {
	a.doc.add(method, r, reflect.TypeFor[In](), reflect.TypeFor[Out]())
	parameter := r.parameter()
	a.guarded(method, "/v1/"+r.path, r.scopes(), func(w http.ResponseWriter, request *http.Request, admitted gate.Call) error {
		c := call{admitted, request.PathValue(parameter)}
		in, err := read(request, c)
		if err != nil {
			return err
		}
		out, err := h(request.Context(), c, in)
		if err != nil {
			return err
		}
		answer, err := encode(out)
		if err == nil && method == http.MethodGet { // the answer to a change is owed, however full the lane
			err = c.Place.Grow(len(answer), 0)
		}
		if err == nil {
			c.Place.KeepOnly(len(answer))
			gate.Reply(w, http.StatusOK, "application/json", answer)
		}
		return err
	})
}

func readQuery[In any](r *http.Request, _ call) (In, error) {
	query, err := strict.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return *new(In), err
	}
	return strict.DecodeValues[In](query)
}

// readBody reads JSON whatever the Content-Type says, so that a bare curl -d works.
func readBody[In any](r *http.Request, c call) (in In, err error) {
	data, err := bodyOf(r, c)
	if err != nil {
		return in, err
	}
	return strict.Decode[In](data)
}

func bodyOf(r *http.Request, c call) ([]byte, error) {
	if r.URL.RawQuery != "" {
		return nil, refuse.Invalid("the query", "is not read on a POST; put its fields in the JSON body")
	}
	return c.ReadBody()
}

func write(w http.ResponseWriter, answer any) error {
	body, err := encode(answer)
	if err == nil {
		gate.Reply(w, http.StatusOK, "application/json", body)
	}
	return err
}

// payload is an answer that is sent exactly as it is.
type payload []byte

// Schema implements huma.SchemaProvider.
func (payload) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Description: "Any JSON value."}
}

func encode(answer any) (body []byte, err error) {
	switch a := answer.(type) {
	case payload:
		return a, nil
	case json.Marshaler:
		body, err = a.MarshalJSON() // an encoder would reformat the payloads in it
	default:
		body, err = json.Marshal(answer, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	}
	return append(body, '\n'), err
}
