package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"
)

// Code names a refusal. Codes are stable; details are not.
type Code string

// The codes.
const (
	CodeMalformed        Code = "malformed"
	CodeUnauthenticated  Code = "unauthenticated"
	CodeForbidden        Code = "forbidden"
	CodeNotFound         Code = "not_found"
	CodeWrongMethod      Code = "wrong_method"
	CodeEventConflict    Code = "event_conflict"
	CodeStaleReceipt     Code = "stale_receipt"
	CodeLeased           Code = "leased"
	CodeRedriveLimit     Code = "redrive_limit"
	CodeWrongState       Code = "wrong_state"
	CodeQueueNotEmpty    Code = "queue_not_empty"
	CodeManagedByConfig  Code = "managed_by_config"
	CodeTooLarge         Code = "too_large"
	CodeInvalid          Code = "invalid"
	CodeNoSubscribers    Code = "no_subscribers"
	CodeOverloaded       Code = "overloaded"
	CodeInternal         Code = "internal"
	CodeStoreUnavailable Code = "store_unavailable"
	CodeConnectorFailed  Code = "connector_failed"

	// The server never sends these.
	CodeUnreachable      Code = "unreachable" // no Reknock server answered; the call may or may not have taken effect
	CodeInvalidSignature Code = "invalid_signature"
)

var statusOf = map[Code]int{
	CodeMalformed:        http.StatusBadRequest,
	CodeUnauthenticated:  http.StatusUnauthorized,
	CodeForbidden:        http.StatusForbidden,
	CodeNotFound:         http.StatusNotFound,
	CodeWrongMethod:      http.StatusMethodNotAllowed,
	CodeEventConflict:    http.StatusConflict,
	CodeStaleReceipt:     http.StatusConflict,
	CodeLeased:           http.StatusConflict,
	CodeRedriveLimit:     http.StatusConflict,
	CodeWrongState:       http.StatusConflict,
	CodeQueueNotEmpty:    http.StatusConflict,
	CodeManagedByConfig:  http.StatusConflict,
	CodeTooLarge:         http.StatusRequestEntityTooLarge,
	CodeInvalid:          http.StatusUnprocessableEntity,
	CodeNoSubscribers:    http.StatusUnprocessableEntity,
	CodeOverloaded:       http.StatusTooManyRequests,
	CodeInternal:         http.StatusInternalServerError,
	CodeStoreUnavailable: http.StatusServiceUnavailable,
	CodeConnectorFailed:  http.StatusFailedDependency,
}

// Codes returns those that a server sends.
func Codes() []Code { return slices.Sorted(maps.Keys(statusOf)) }

// Status returns the HTTP status that goes with the code.
func (c Code) Status() int { return statusOf[c] }

// Error is the server's refusal of a request (an RFC 9457 problem document), or
// of one item in a batch. With CodeUnreachable it wraps the network's error.
type Error struct {
	Title  string `json:"title,omitzero" doc:"The name of the HTTP status. Not on an item of a batch."`
	Status int    `json:"status,omitzero" doc:"The HTTP status. Not on an item of a batch."`
	Code   Code   `json:"code" doc:"A stable name for the refusal, such as not_found."`
	Detail string `json:"detail" doc:"The cause and the next step, for a person."`
	Field  string `json:"field,omitzero" doc:"The field at fault, such as retry.base or topics[2]."`

	cause      error
	retryAfter time.Duration
}

func (e *Error) Error() string { return e.Detail }

func (e *Error) Unwrap() error { return e.cause }

// invalid refuses a field without asking the server.
func invalid(field, fault string) *Error {
	return &Error{Code: CodeInvalid, Status: CodeInvalid.Status(), Field: field, Detail: "the " + field + " " + fault}
}

func unreachable(cause error) *Error {
	e := &Error{Code: CodeUnreachable, Detail: "cannot reach the server: " + cause.Error(), cause: cause}
	if saysDown(e) {
		e.Detail += "; start it, or check its URL"
	}
	return e
}

func asError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return unreachable(err)
}

// CodeOf returns the code of err, or "" if it has none.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}

// errorOf reads a failing answer, which may come from a proxy.
func errorOf(response *http.Response, body []byte, hasToken bool) *Error {
	var refusal Error
	if json.Unmarshal(body, &refusal) != nil || refusal.Code == "" {
		refusal = Error{Code: CodeUnreachable, Detail: fmt.Sprintf("the answer was %d %s, and not from a Reknock server", response.StatusCode, http.StatusText(response.StatusCode))}
	}
	if bytes.HasPrefix(body, []byte("Client sent an HTTP request to an HTTPS server")) { // the words of net/http
		refusal.Detail = "the server speaks TLS; begin its URL with https://"
	} else if refusal.Code == CodeUnauthenticated && !hasToken {
		refusal.Detail = "there is no token; set REKNOCK_TOKEN for FromEnv, or pass one to New"
	}
	refusal.Status, refusal.retryAfter = response.StatusCode, retryAfter(response.Header)
	return &refusal
}
