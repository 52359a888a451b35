package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/refuse"
	"github.com/reknock/reknock/internal/store"
)

// fail answers with the RFC 9457 problem document for err.
func (a *api) fail(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, context.Canceled) {
		panic(http.ErrAbortHandler) // the caller has gone; returning would send it an empty 200
	}
	problem := *refuse.As(a.refusal(r, err))
	problem.Status = problem.Code.Status()
	problem.Title = http.StatusText(problem.Status)
	switch problem.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	_ = writeAs(w, problem.Status, "application/problem+json", problem) // plain strings always encode
}

// refusal words err for the caller, and logs it if it is the server's own fault.
func (a *api) refusal(r *http.Request, err error) error {
	switch {
	case refuse.As(err) != nil:
		return err
	case errors.Is(err, store.ErrBadCursor):
		return refuse.Invalid("cursor", "is not one of this list; send next_cursor back unchanged, or leave it out")
	}
	a.Log.Error("request failed", "route", r.Pattern, "error", err)
	if errors.Is(err, store.ErrUnavailable) {
		return refuse.With(client.CodeStoreUnavailable,
			"the store is unavailable, and the server's log says why; a change may or may not have been made, so try again with the same id")
	}
	return refuse.With(client.CodeInternal, "the server failed; its log has the cause")
}
