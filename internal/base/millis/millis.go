// Package millis rounds to the whole milliseconds of the store's clock. It rounds up, so that no wait ends early.
package millis

import "time"

// Up rounds a time.
func Up(t time.Time) time.Time { return t.Add(time.Millisecond - 1).Truncate(time.Millisecond) }

// AtLeast rounds a wait.
func AtLeast(d time.Duration) time.Duration {
	return (d + time.Millisecond - 1).Truncate(time.Millisecond)
}
