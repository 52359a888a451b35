package client

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

const (
	longestDelay = 366 * day
	longestText  = 4 << 10
)

// Failure is an error that says how it is to be treated. A [Handler] may wrap it.
type Failure struct {
	Kind       Kind          // Transient by default
	Class      string        // a short label such as invalid_phone; "error" by default
	Err        error         // lists show its text, so keep the payload out of it
	RetryAfter time.Duration // a floor under the next wait
	MaybeSent  bool          // the effect may have happened all the same
}

// Fail returns a Failure. err may be nil.
func Fail(kind Kind, class string, err error) error {
	return &Failure{Kind: kind, Class: class, Err: err}
}

func (f *Failure) Error() string {
	if f.Err == nil {
		return f.Class
	}
	return f.Err.Error()
}

func (f *Failure) Unwrap() error { return f.Err }

// Obsolete returns the error with which a [Handler] says that the work is no longer wanted.
func Obsolete(reason string) error { return obsolete(reason) }

type obsolete string

func (o obsolete) Error() string { return "obsolete: " + string(o) }

// Postpone returns the error with which a [Handler] hands back work that it has not started.
// That spends no attempt.
func Postpone(delay time.Duration) error { return postponed(delay) }

type postponed time.Duration

func (p postponed) Error() string { return "postponed by " + time.Duration(p).String() }

// The causes of the end of a [Handler]'s context: see [context.Cause].
var (
	ErrLeaseLost = errors.New("the lease was lost")
	ErrTimeout   = errors.New("the attempt has reached the queue's timeout")
	ErrDeadline  = errors.New("the delivery's deadline has passed")
	ErrShutdown  = errors.New("the worker is shutting down")
)

var classOfCause = map[error]string{ErrLeaseLost: "lease_lost", ErrTimeout: "timeout", ErrDeadline: "deadline"}

// settlementOf is what the error of a handler with that context means for its lease.
func settlementOf(ctx context.Context, receipt string, err error) Settlement {
	if reason, ok := errors.AsType[obsolete](err); ok {
		return Ack{Receipt: receipt, Outcome: OutcomeObsolete, Reason: cut(string(reason))}
	}
	if delay, ok := errors.AsType[postponed](err); ok {
		return Release{Receipt: receipt, Delay: within(time.Duration(delay))}
	}
	f, text := failureOf(ctx, err)
	if f == nil {
		return Release{Receipt: receipt, MaybeSent: true}
	}
	nack := Nack{Receipt: receipt, Class: cut(f.Class), Error: cut(text), RetryAfter: within(f.RetryAfter), MaybeSent: f.MaybeSent}
	if slices.Contains([]Kind{Unavailable, Throttled, Permanent}, f.Kind) { // the server would refuse an unknown one, and the failure be lost
		nack.Kind = f.Kind
	}
	return nack
}

// failureOf classes an error. It returns nil for work that a shutdown has cut short, which is nobody's fault.
func failureOf(ctx context.Context, err error) (_ *Failure, text string) {
	text = withoutURL(err)
	cause := context.Cause(ctx)
	// A handler's own label on a call that was cut off must not hide that.
	if f, ok := errors.AsType[*Failure](err); ok && (cause == nil || !errors.Is(err, cause) && !errors.Is(err, ctx.Err())) {
		own, network := *f, networkFailure(err)
		own.MaybeSent = network != nil && network.MaybeSent && CodeOf(err) == ""
		own.inherit(err)
		return &own, text
	}
	switch {
	case errors.Is(cause, ErrShutdown):
		return nil, ""
	case classOfCause[cause] != "":
		return &Failure{Class: classOfCause[cause], MaybeSent: true}, cause.Error()
	case CodeOf(err) != "": // trouble with Reknock says nothing about the provider
		return &Failure{Class: "reknock_" + string(CodeOf(err))}, text
	}
	if f := networkFailure(err); f != nil {
		return f, text
	}
	return &Failure{}, text
}

// inherit takes on the doubt and the wait of each Failure in err, which a label on top cannot take back.
func (f *Failure) inherit(err error) {
	if other, ok := errors.AsType[*Failure](err); ok {
		f.MaybeSent, f.RetryAfter = f.MaybeSent || other.MaybeSent, max(f.RetryAfter, other.RetryAfter)
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			f.inherit(part)
		}
	} else if inner := errors.Unwrap(err); inner != nil {
		f.inherit(inner)
	}
}

// mayHaveSent reports whether a handler's error leaves it open what was done.
func mayHaveSent(ctx context.Context, err error) bool {
	switch s := settlementOf(ctx, "", err).(type) {
	case Nack:
		return s.MaybeSent
	case Release:
		return s.MaybeSent
	}
	return false
}

func within(d time.Duration) Duration { return Duration(min(max(d, 0), longestDelay)) }

func cut(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), longestText)], "\ufffd")
}
