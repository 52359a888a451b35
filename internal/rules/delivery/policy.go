package delivery

import (
	"cmp"
	"time"
)

// Kind is how a failure is treated.
type Kind string

// The kinds.
const (
	Transient   Kind = "transient"   // this attempt went wrong
	Unavailable Kind = "unavailable" // the provider is at fault, not the message
	Throttled   Kind = "throttled"   // too fast; spends no attempt
	Permanent   Kind = "permanent"   // no retry can help
)

// Valid reports whether k is one of the four kinds.
func (k Kind) Valid() bool {
	return k == Transient || k == Unavailable || k == Throttled || k == Permanent
}

// Policy is the part of a queue's settings that the rules read.
type Policy struct {
	Retry
	ByClass     map[string]Override
	GiveUpAfter time.Duration
	MaxWait     time.Duration // the longest that a delivery may be due, or 0
	Timeout     time.Duration // the longest that one attempt may hold its lease
	MaxRedrives int
	HoldUnknown bool // an unknown outcome goes to the DLQ
	HoldOrder   bool // a dead head goes on blocking its order key
	Auto        Auto
	// ProviderDown spares the attempts that fail as unavailable, since the message is not at fault.
	ProviderDown bool
	// Pressing says that a throttle is the price of finding a tenant's limit, and so does not lengthen the wait of the message that met it.
	Pressing bool
}

// Retry is an attempt budget and the backoff between attempts.
type Retry struct {
	MaxAttempts int
	Base        time.Duration
	Max         time.Duration
}

// Override changes how failures of one class are treated. Zero fields change nothing.
type Override struct {
	Kind Kind
	Retry
}

// KindOf returns the kind that f is treated as.
func (p Policy) KindOf(f Failure) Kind { return cmp.Or(p.ByClass[f.Class].Kind, f.Kind) }

// treat returns the kind and the retry rule that apply to f.
func (p Policy) treat(f Failure) (Kind, Retry) {
	o := p.ByClass[f.Class]
	if f.Waited && o.Base == 0 {
		return p.KindOf(f), Retry{MaxAttempts: cmp.Or(o.MaxAttempts, p.MaxAttempts)}
	}
	return p.KindOf(f), Retry{
		MaxAttempts: cmp.Or(o.MaxAttempts, p.MaxAttempts),
		Base:        cmp.Or(o.Base, p.Base),
		// A class that only raises base means it, and is not cut back to the queue's max.
		Max: cmp.Or(o.Max, max(p.Max, o.Base)),
	}
}

// Backoff is the wait after the nth failure. The ceiling doubles from Base to
// Max, and jitter, in [0, 1), picks a whole millisecond from its upper half.
func (r Retry) Backoff(n int, jitter float64) time.Duration {
	ceiling := r.Base
	for ; n > 1 && ceiling < r.Max; n-- {
		ceiling *= 2
	}
	ceiling = min(ceiling, r.Max)
	return ceiling - time.Duration(jitter*float64(ceiling/2)).Truncate(time.Millisecond)
}
