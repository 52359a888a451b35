package publish

import (
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/millis"
	"github.com/reknock/reknock/internal/base/refuse"
)

// Timing is when a publisher asks for work to be due.
type Timing struct {
	RunAt client.Time
	Delay client.Duration
}

// Check refuses what is wrong whatever the time.
func (t Timing) Check() error {
	if t.Delay != 0 && !t.RunAt.IsZero() {
		return refuse.Invalid("delay", "and run_at cannot both be given")
	}
	return refuse.UnlessWithin("delay", t.Delay, 0, limit.Delay)
}

// CheckAt refuses a time that is too far from now.
func (t Timing) CheckAt(now time.Time) error {
	if t.RunAt.Std().Sub(now) > limit.Delay {
		return refuse.Invalid("run_at", "is more than %s away", client.Duration(limit.Delay))
	}
	return nil
}

// Due returns when the work is due if this is asked at that time. It is never earlier than asked.
func (t Timing) Due(asked time.Time) time.Time {
	if t.RunAt.IsZero() {
		return asked.Add(t.Delay.Std()).Truncate(time.Millisecond)
	}
	return millis.Up(t.RunAt.Std())
}
