package console

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/strict"
)

// visit is a request, and who made it.
type visit struct {
	*http.Request
	ctx   context.Context
	w     http.ResponseWriter
	query url.Values // without the fields that were left blank
	name  string     // of what the page or the action is about

	who     auth.Caller
	formKey string
	// signedOut is why there is no session, or nil.
	signedOut error

	// These are of an action's form that has been sent.
	posted         url.Values
	earlierSession bool   // it was not given to this session
	shown          string // see form

	ignored []string // the fields of the query that its page does not know
}

type handler func(*visit) (page, error)

// none is the query of a page that takes none.
type none struct{}

// show adds a page for those who have signed in. Its In comes from the query.
func show[In any](c *console, path string, build func(*visit, In) (page, error)) {
	c.guarded("GET "+path, func(v *visit) (page, error) {
		v.dropUnknown(strict.Has[In])
		in, err := strict.DecodeValues[In](v.query)
		if err != nil {
			return page{}, err
		}
		v.name = v.PathValue("name")
		return build(v, in)
	})
}

// tracking matches what mail and chat programs add to a link.
var tracking = regexp.MustCompile(`^utm_|clid$`)

// dropUnknown lets a page open whatever was added to its address. It tells of what could be a misspelt filter.
func (v *visit) dropUnknown(known func(name string) bool) {
	for _, name := range slices.Sorted(maps.Keys(v.query)) {
		if known(name) {
			continue
		}
		v.query.Del(name)
		if !tracking.MatchString(name) {
			v.ignored = append(v.ignored, name)
		}
	}
}

// guarded adds a handler that needs a session, which only a token that may read can have.
func (c *console) guarded(pattern string, h handler) {
	c.open(pattern, func(v *visit) (page, error) {
		if client.CodeOf(v.signedOut) == client.CodeUnauthenticated {
			return toSignIn(v), nil
		} else if v.signedOut != nil {
			return page{}, v.signedOut
		}
		return h(v)
	})
}

// open adds a handler for anyone.
func (c *console) open(pattern string, h handler) {
	c.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, h) })
}

func (c *console) serve(w http.ResponseWriter, r *http.Request, h handler) {
	v := &visit{Request: r, ctx: r.Context(), w: w}
	c.enter(v, v.cookie(sessionCookie))
	var p page
	var err error
	if v.query, err = readQuery(r); err == nil {
		p, err = h(v)
	}
	if err != nil {
		p = c.errorPage(v, err)
	}
	c.answer(v, p)
}

func (c *console) enter(v *visit, secret string) {
	session, err := c.Tokens.Session(v.ctx, secret)
	v.signedOut = err
	if err == nil {
		v.who, v.formKey = session.Caller, session.FormKey
		c.clock.set(session.Now)
	}
}

// exactField marks an address that the console has made of a name with white space at its ends. In any other, that was pasted along.
const exactField = "exact"

func readQuery(r *http.Request) (url.Values, error) {
	query, err := strict.ParseQuery(r.URL.RawQuery)
	if take(query, exactField) == "" {
		trim(query)
	}
	for _, name := range []string{"dead_after", "dead_before"} {
		if t, ok := readLocalTime(query.Get(name)); ok {
			query.Set(name, t.Format(time.RFC3339Nano))
		}
	}
	return filledIn(query), err
}

func trim(query url.Values) {
	for name, values := range query {
		for i := 0; i < len(values) && name != "q"; i++ { // a search tries both
			values[i] = clean.Trim(values[i])
		}
	}
}

const localTime = "2006-01-02T15:04:05.999"

// readLocalTime reads what an input of the type datetime-local sends, which has no zone. Its label says UTC.
func readLocalTime(text string) (time.Time, bool) {
	for _, withSeconds := range []string{text, text + ":00"} {
		if t, err := time.Parse(localTime, withSeconds); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// writeLocalTime is the way back, from RFC 3339.
func writeLocalTime(text string) string {
	var t client.Time
	if t.UnmarshalText([]byte(text)) != nil {
		return ""
	}
	return t.Std().UTC().Format(localTime)
}

// filledIn drops the fields of a form that were left blank.
func filledIn(values url.Values) url.Values {
	for name, list := range values {
		values[name] = slices.DeleteFunc(list, func(value string) bool { return value == "" })
		if len(values[name]) == 0 {
			delete(values, name)
		}
	}
	return values
}

// take removes a field, and returns it.
func take(values url.Values, name string) string {
	defer values.Del(name)
	return values.Get(name)
}

// readForm reads a body of up to size bytes, unless a page of another origin has sent it.
func (v *visit) readForm(size int64) (url.Values, error) {
	if new(http.CrossOriginProtection).Check(v.Request) != nil {
		return nil, refuse.With(client.CodeForbidden, "this form was sent from another site; if it came through a proxy, have that pass on the Host header")
	}
	v.Body = http.MaxBytesReader(v.w, v.Body, size)
	err := v.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refuse.With(client.CodeTooLarge, "this form may be %d bytes at most", size)
	} else if err != nil {
		return nil, refuse.With(client.CodeMalformed, "the form did not arrive whole; go back, and send it again")
	}
	for _, list := range v.PostForm {
		for i := range list {
			list[i] = strings.ReplaceAll(list[i], "\r\n", "\n") // a browser sends each line break so
		}
	}
	return filledIn(v.PostForm), nil
}

// unlimited reports whether the caller may see and touch what concerns all queues.
func (v *visit) unlimited() bool { return v.who.NeedsEverything() == nil }
