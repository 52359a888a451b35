package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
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
	CodeInternal         Code = "internal"
	CodeStoreUnavailable Code = "store_unavailable"
)

// Error is the server's refusal of a request (an RFC 9457 problem document), or
// of one item in a batch.
type Error struct {
	Title  string `json:"title,omitzero" doc:"The name of the HTTP status. Not on an item of a batch."`
	Status int    `json:"status,omitzero" doc:"The HTTP status. Not on an item of a batch."`
	Code   Code   `json:"code" doc:"A stable name for the refusal, such as not_found."`
	Detail string `json:"detail" doc:"The cause and the next step, for a person."`
	Field  string `json:"field,omitzero" doc:"The field at fault, such as retry.base or topics[2]."`
}

func (e *Error) Error() string { return e.Detail }

// CodeOf returns the code of err, or "" if err is no refusal by the server.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}

// errorOf reads a failing answer, which may come from a proxy and have no code.
func errorOf(response *http.Response, body []byte) *Error {
	var refusal Error
	if json.Unmarshal(body, &refusal) != nil || refusal.Code == "" {
		refusal = Error{Detail: "the answer was " + response.Status + ", and not from a Reknock server"}
	}
	if bytes.HasPrefix(body, []byte("Client sent an HTTP request to an HTTPS server")) { // the words of net/http
		refusal.Detail = "the server speaks TLS; begin its URL with https://"
	}
	refusal.Status = response.StatusCode
	return &refusal
}
