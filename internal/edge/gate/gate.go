// Package gate lets requests in, whatever their protocol: it checks the token and its scope, and bounds what a node works on at once.
package gate

import (
	"net/http"
	"strings"

	"golang.org/x/time/rate"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/metrics"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// Gate is shared by all protocols of a node.
type Gate struct {
	tokens   *auth.Tokens
	metrics  *metrics.Metrics
	lanes    map[Lane]*lane
	skipping *rate.Limiter // of the bytes of refused requests
}

// New returns a gate with empty lanes.
func New(tokens *auth.Tokens, m *metrics.Metrics) *Gate {
	return &Gate{tokens: tokens, metrics: m, lanes: newLanes(), skipping: rate.NewLimiter(limit.Skipped, limit.Request)}
}

// Protocol is where a request has its token, and how it is told of an error.
type Protocol interface {
	Token(*http.Request) (string, error)
	Fail(http.ResponseWriter, *http.Request, error)
}

// Call is a request that has been let in.
type Call struct {
	Who   auth.Caller
	Place *Place

	header http.Header
	body   *body
}

// ReadBody returns all of the request's body.
func (c Call) ReadBody() ([]byte, error) { return c.body.readAll(c.Place) }

// Trace returns the request's trace context, if it has one. A header that cannot be
// read is ignored, as the standard asks: most likely the publisher did not write it.
func (c Call) Trace() delivery.Trace {
	return delivery.NewTrace(c.header.Get("Traceparent"), strings.Join(c.header.Values("Tracestate"), ","))
}

// Guard returns a handler that needs a token with one of the scopes. Anyone else is refused before the body is read.
func (g *Gate) Guard(p Protocol, lane Lane, scopes []client.Scope, serve func(http.ResponseWriter, *http.Request, Call) error) http.HandlerFunc {
	overloaded := g.metrics.Overloaded(string(lane))
	return func(w http.ResponseWriter, r *http.Request) {
		c := Call{header: r.Header, body: bodyOf(w, r)}
		token, err := p.Token(r)
		if err == nil {
			c.Who, err = g.tokens.Authenticate(r.Context(), token)
		}
		if err == nil {
			err = c.Who.Needs(scopes...)
		}
		if err == nil {
			err = g.admit(lane, c, func(c Call) error { return serve(w, r, c) })
		}
		if client.CodeOf(err) == client.CodeOverloaded {
			overloaded.Inc()
			c.body.turnAway(g.skipping, func() { p.Fail(w, r, err) })
		} else if err != nil {
			p.Fail(w, r, err)
		}
	}
}

// admit serves a call if its lane has room, and its token's rate allows it. No rate holds back the end of work that has begun.
func (g *Gate) admit(lane Lane, c Call, serve func(Call) error) (err error) {
	c.Place, err = g.lanes[lane].enter()
	defer c.Place.leave()
	if err == nil && lane != Settle {
		err = c.Who.Spend()
	}
	if err != nil {
		return err
	}
	return serve(c)
}
