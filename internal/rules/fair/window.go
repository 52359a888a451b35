package fair

import "time"

// Window is how many slots a taker has shown that it gives back. Like TCP's, it doubles with each round of answers, and lapses without them.
// So a taker whose calls begin to hang stops at twice what it was using. The zero value is closed.
type Window struct {
	// The answers of a round come in any order, so the widest counts for as long as it lasts.
	widest, latest opening
}

type opening struct {
	size  int
	until time.Time
}

func (o opening) at(now time.Time) int {
	if now.After(o.until) {
		return 0
	}
	return o.size
}

// shortestWindow keeps a window open between quick calls.
const shortestWindow = time.Second

// Call is one use of a slot.
type Call struct {
	Began time.Time
	Among int // the slots that its taker held then, this one included
}

// Answered opens the window for as long as the call took, which is when the next answer can be expected.
func (w *Window) Answered(c Call, now time.Time) {
	w.latest = opening{size: 2 * c.Among, until: now.Add(max(now.Sub(c.Began), shortestWindow))}
	if w.latest.size >= w.widest.at(now) {
		w.widest = w.latest
	}
}

// Size is 0 once the window has lapsed.
func (w *Window) Size(now time.Time) int { return max(w.widest.at(now), w.latest.at(now)) }
