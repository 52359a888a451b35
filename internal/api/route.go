package api

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/refuse"
	"github.com/reknock/reknock/internal/strict"
)

// route is what a route tells the OpenAPI document.
type route struct {
	path    string // below /v1/, with at most one {parameter}, at its end
	scope   client.Scope
	summary string
	detail  string
	name    string // an example of the parameter
	example string // of the body, or of the query
	// documented is the body's type in the document, if that is not the one it is read as.
	documented any
}

func (r route) parameter() string {
	_, name, _ := strings.Cut(strings.TrimSuffix(r.path, "}"), "{")
	return name
}

// call is who calls a route, and on what.
type call struct {
	who    auth.Caller
	name   string // the parameter in the path
	header http.Header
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

func add[In, Out any](a *api, method string, r route, read func(*http.Request) (In, error), h handler[In, Out]) {
	a.doc.add(method, r, reflect.TypeFor[In](), reflect.TypeFor[Out]())
	parameter := r.parameter()
	a.guarded(method, "/v1/"+r.path, r.scope, func(w http.ResponseWriter, request *http.Request, who auth.Caller) error {
		in, err := read(request)
		if err != nil {
			return err
		}
		out, err := h(request.Context(), call{who: who, name: request.PathValue(parameter), header: request.Header}, in)
		if err != nil {
			return err
		}
		return write(w, out)
	})
}

func readQuery[In any](r *http.Request) (In, error) {
	query, err := strict.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return *new(In), err
	}
	return strict.DecodeValues[In](query)
}

var errTooLarge = refuse.With(client.CodeTooLarge, "a request may be %d bytes at most; send smaller batches", limit.Request)

// readBody reads JSON whatever the Content-Type says, so that a bare curl -d works.
func readBody[In any](r *http.Request) (in In, err error) {
	if r.URL.RawQuery != "" {
		return in, refuse.Invalid("the query", "is not read on a POST; put its fields in the JSON body")
	}
	if r.ContentLength > limit.Request {
		return in, errTooLarge
	}
	// Room for what is announced, but no more than a caller who then stays silent may pin.
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), limit.Payload)+bytes.MinRead))
	_, err = body.ReadFrom(http.MaxBytesReader(nil, r.Body, limit.Request))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return in, errTooLarge
	} else if err != nil {
		return in, refuse.With(client.CodeMalformed, "the body did not arrive whole (%v); send it again", err)
	}
	return strict.Decode[In](body.Bytes())
}

func write(w http.ResponseWriter, answer any) error {
	return writeAs(w, http.StatusOK, "application/json", answer)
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

func writeAs(w http.ResponseWriter, status int, contentType string, answer any) error {
	body, err := encode(answer)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller who has gone cannot be told
	return nil
}
