// Package refuse words the errors that clients see. Each names its cause and, where
// that is not plain, the next step.
package refuse

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
)

// With returns a refusal with that code.
func With(code client.Code, format string, args ...any) error {
	return &client.Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Field returns a refusal that blames one field. format continues a sentence
// that begins with the field's name.
func Field(code client.Code, field, format string, args ...any) error {
	field = clean.Line(field, 2*limit.ID)
	return &client.Error{Code: code, Field: field, Detail: field + " " + fmt.Sprintf(format, args...)}
}

// Invalid is Field with the commonest code.
func Invalid(field, format string, args ...any) error {
	return Field(client.CodeInvalid, field, format, args...)
}

// NotFound says that there is no such thing, and what to do about it.
func NotFound(noun, name, next string) error {
	return With(client.CodeNotFound, "there is no %s %.255q; %s", noun, name, next)
}

// Declared refuses a change to what the config file declares.
func Declared(noun, name string) error {
	return With(client.CodeManagedByConfig, "%s %s is declared in the server's config file; change it there, and restart the server", noun, name)
}

// Below moves the field of a refusal under a parent. Any other error stays as it is.
func Below(parent string, err error) error {
	if refusal := As(err); refusal != nil {
		return &client.Error{Code: refusal.Code, Field: parent + "." + refusal.Field, Detail: parent + "." + refusal.Detail}
	}
	return err
}

// As returns err if it is a refusal, and nil if it is any other error.
func As(err error) *client.Error {
	refusal, _ := errors.AsType[*client.Error](err)
	return refusal
}

// UnlessID refuses what cannot be an id. An empty one is absent, and passes.
func UnlessID(field, id string) error {
	if len(id) > limit.ID {
		return Invalid(field, "is %d bytes long, and may be %d at most", len(id), limit.ID)
	}
	if !clean.Printable(id) {
		return Invalid(field, "must be printable UTF-8, without line breaks or other control characters")
	}
	return nil
}

var nameForm = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)

// UnlessName refuses what cannot name a queue or a provider.
func UnlessName(field, name string) error {
	if len(name) > limit.Name || !nameForm.MatchString(name) {
		return Invalid(field, "must be 1 to %d letters, digits, '.', '_' or '-'", limit.Name)
	}
	return UnlessFitForPath(field, name)
}

// UnlessFitForPath refuses what cannot stand at the end of a route.
func UnlessFitForPath(field, name string) error {
	if name == "." || name == ".." {
		return Invalid(field, "cannot be %q, which a URL cannot carry", name)
	}
	return nil
}

// UnlessWithin refuses a duration outside its bounds.
func UnlessWithin(field string, d client.Duration, low, high time.Duration) error {
	if d.Std() < low || d.Std() > high {
		return Invalid(field, "is %s, and must be from %s to %s", d, client.Duration(low), client.Duration(high))
	}
	return nil
}

// UnlessCount refuses a number below zero or above high.
func UnlessCount(field string, n, high int) error {
	if n < 0 || n > high {
		return Invalid(field, "is %d, and may be neither negative nor over %d", n, high)
	}
	return nil
}

// UnlessFew refuses a list of more than most entries.
func UnlessFew(field string, entries, most int) error {
	if entries > most {
		return Invalid(field, "has %d entries, and may have %d at most", entries, most)
	}
	return nil
}

// UnlessReason returns an operator's reason as the audit trail keeps it, or refuses a blank one.
func UnlessReason(reason string) (string, error) {
	reason = strings.TrimSpace(reason)
	if reason == "" {
		return "", Invalid("reason", "is required: say why, for the audit trail")
	}
	return clean.Text(reason, limit.Text), nil
}

// later is a refusal that says when to come back.
type later struct {
	error
	after time.Duration
}

func (l later) Unwrap() error { return l.error }

// Until returns a refusal as overloaded that will stand for so long.
func Until(after time.Duration, format string, args ...any) error {
	return later{With(client.CodeOverloaded, format, args...), after}
}

// RetryAfter returns the whole seconds after which a request is worth repeating, and at least one.
func RetryAfter(err error) int {
	l, _ := errors.AsType[later](err)
	return max(int((l.after+time.Second-1)/time.Second), 1)
}
