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
	Stack      string        // where it arose, for an operator
}

// Fail returns a Failure, with the Stack of its caller. err may be nil.
func Fail(kind Kind, class string, err error) error {
	return &Failure{Kind: kind, Class: class, Err: err, Stack: topOfStack()}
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
	ErrCancelled = errors.New("the delivery was cancelled")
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
	nack := Nack{Receipt: receipt, Class: cut(f.Class), Error: cut(text), Stack: cut(f.Stack), RetryAfter: within(f.RetryAfter), MaybeSent: f.MaybeSent}
	nack.Kind = kindMeantBy(f.Kind)
	return nack
}

// kindMeantBy reads a kind in any case, and is empty for an unknown one, which the server would refuse and the failure be lost.
func kindMeantBy(kind Kind) Kind {
	if meant := Kind(strings.ToLower(string(kind))); slices.Contains([]Kind{Transient, Unavailable, Throttled, Permanent}, meant) {
		return meant
	}
	return ""
}

// failureOf classes an error. It returns nil for work that a shutdown or a cancel has cut short, which is nobody's fault.
func failureOf(ctx context.Context, err error) (_ *Failure, text string) {
	text = withoutURL(err)
	cause := context.Cause(ctx)
	// A handler's own label on a call that was cut off must not hide that.
	if f, ok := errors.AsType[*Failure](err); ok && (cause == nil || !errors.Is(err, cause) && !errors.Is(err, ctx.Err())) {
		return inheriting(*f, err), text
	}
	switch {
	case errors.Is(cause, ErrShutdown), errors.Is(cause, ErrCancelled):
		return nil, ""
	case classOfCause[cause] != "":
		return &Failure{Class: classOfCause[cause], MaybeSent: true}, cause.Error()
	case CodeOf(err) != "":
		return inheriting(Failure{Class: "reknock_" + string(CodeOf(err))}, err), text
	}
	return inheriting(agreedOn(chainsOf(err)), err), text
}

// agreedOn returns the first failure of joined errors, unless another is of another kind: one does not speak for all.
// An error that has no class, such as a sentinel that is joined to the cause, only keeps them from being permanent.
func agreedOn(chains [][]error) Failure {
	var failures []*Failure
	for _, chain := range chains {
		if f := classify(chain); f != nil {
			failures = append(failures, f)
		}
	}
	if len(failures) == 0 || slices.ContainsFunc(failures, func(f *Failure) bool { return f.Kind != failures[0].Kind }) ||
		failures[0].Kind == Permanent && len(failures) < len(chains) {
		return Failure{}
	}
	return *failures[0]
}

// inheriting returns f with the doubt and the wait of each failure in err, which a label on top cannot take back.
func inheriting(f Failure, err error) *Failure {
	for _, chain := range chainsOf(err) {
		for _, other := range failuresIn(chain) {
			f.MaybeSent, f.RetryAfter = f.MaybeSent || other.MaybeSent, max(f.RetryAfter, other.RetryAfter)
		}
	}
	return &f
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

// withDoubt returns s with MaybeSent, if it has that.
func withDoubt(s Settlement) Settlement {
	switch s := s.(type) {
	case Nack:
		s.MaybeSent = true
		return s
	case Release:
		s.MaybeSent = true
		return s
	}
	return s
}

func within(d time.Duration) Duration { return Duration(min(max(d, 0), longestDelay)) }

func cut(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), longestText)], "\ufffd")
}
