package delivery

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/reknock/reknock/internal/base/limit"
)

// Trace is a W3C trace context: a traceparent, and after a space any tracestate. It is empty for none.
type Trace string

var (
	// A later version may add fields, and is read as far as this one goes.
	traceparentForm = regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(-.*)?$`)
	tracestateForm  = regexp.MustCompile(`^[ -~]+$`)
)

// knownFlags is sampled and random. The standard has the others cleared.
const knownFlags = 0b11

// NewTrace returns "" if parent is no traceparent. It drops a state that no header could carry on, as the standard allows.
func NewTrace(parent, state string) Trace {
	part := traceparentForm.FindStringSubmatch(parent)
	if part == nil || part[1] == "ff" || part[1] == "00" && part[5] != "" || strings.Trim(part[2], "0") == "" || strings.Trim(part[3], "0") == "" {
		return ""
	}
	flags, _ := strconv.ParseUint(part[4], 16, 8) // it is two hex digits
	trace := fmt.Sprintf("00-%s-%s-%02x", part[2], part[3], flags&knownFlags)
	if len(state) <= limit.Trace && tracestateForm.MatchString(state) {
		trace += " " + state
	}
	return Trace(trace)
}

// Parts returns the traceparent and the tracestate.
func (t Trace) Parts() (parent, state string) {
	parent, state, _ = strings.Cut(string(t), " ")
	return parent, state
}

// Span is an attempt's place in a trace. It is kept with the attempt, which may end on another node, or after a restart.
type Span struct {
	Parent Trace // its publisher's, if that gave one
	Own    Trace
}
