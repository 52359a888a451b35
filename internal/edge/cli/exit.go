package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/reknock/reknock/client"
)

// Exit codes.
const (
	exitFailed          = 1
	exitUsage           = 2
	exitUnreachable     = 3
	exitNotFound        = 4
	exitUnauthenticated = 5
	exitDamaged         = 6
)

// exitError is an error that has chosen its exit code.
type exitError struct {
	error
	code int
}

func exit(code int, format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), code}
}

func judge(err error) (code int, message string) {
	if chosen, ok := errors.AsType[exitError](err); ok {
		return chosen.code, err.Error()
	}
	if errors.Is(err, context.Canceled) {
		return exitFailed, "interrupted"
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return exitUnreachable, fmt.Sprintf("cannot trust the server: %v\nName the authority that signed its certificate with --tls-ca.", err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return exitUnreachable, fmt.Sprintf("cannot trust the server: %v\nUse a --url that its certificate is for, or renew that.", err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return exitUnreachable, "the server speaks plain HTTP; begin its URL with http://, or start it with --tls-cert and --tls-key"
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return exitUnreachable, inCommands(err.Error()) + "\nStart one with 'reknock serve', or name yours with --url or REKNOCK_URL."
	}
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return exitCodeOf(refusal.Status), inCommands(err.Error())
	}
	return exitFailed, err.Error()
}

func exitCodeOf(status int) int {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return exitUsage
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return exitUnreachable
	case http.StatusNotFound:
		return exitNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		return exitUnauthenticated
	}
	return exitFailed
}
