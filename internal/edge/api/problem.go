package api

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/edge/gate"
	"github.com/reknock/reknock/internal/store"
)

// Fail answers with the RFC 9457 problem document for err.
func (a *api) Fail(w http.ResponseWriter, r *http.Request, err error) {
	problem := Problem(r, err, a.Log)
	switch problem.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", strconv.Itoa(refuse.RetryAfter(err)))
	}
	body, _ := encode(problem) // plain strings always encode
	gate.Reply(w, problem.Status, "application/problem+json", body)
}

// Problem words the error of a request for its caller, and logs it if it is the server's own fault.
// If the caller has gone it does not return, since the handler would then send an empty 200.
func Problem(r *http.Request, err error, log *slog.Logger) client.Error {
	if errors.Is(err, context.Canceled) {
		panic(http.ErrAbortHandler)
	}
	problem := *refuse.As(refusal(r, err, log))
	problem.Status = problem.Code.Status()
	problem.Title = http.StatusText(problem.Status)
	return problem
}

func refusal(r *http.Request, err error, log *slog.Logger) error {
	switch {
	case refuse.As(err) != nil:
		return err
	case errors.Is(err, store.ErrBadCursor):
		return refuse.Invalid("cursor", "is not one of this list; send next_cursor back unchanged, or leave it out")
	}
	log.Error("request failed", "route", r.Pattern, "error", err)
	if errors.Is(err, store.ErrFull) {
		return refuse.With(client.CodeStoreUnavailable, "the store's disk is full, so it can only be read until space is freed there; try again with the same id")
	} else if errors.Is(err, store.ErrUnavailable) {
		return refuse.With(client.CodeStoreUnavailable,
			"the store is unavailable, and the server's log says why; a change may or may not have been made, so try again with the same id")
	}
	return refuse.With(client.CodeInternal, "the server failed; its log has the cause")
}
