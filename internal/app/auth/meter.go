package auth

import (
	"sync"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
)

// burst is how much of its rate a token may use at once after a lull.
const burst = time.Second

// meter holds a token to its rate, on this node. A nil meter allows anything.
type meter struct {
	rate client.Rate

	mu   sync.Mutex
	paid time.Time // when all that it has done would be over at the rate
}

// Spend counts a call against the caller's rate, or refuses it.
func (c Caller) Spend() error {
	if wait := c.meter.add(1, false); wait > 0 {
		return refuse.Until(wait, "token %s is past its rate of %s; try again in %s", c.Name, c.meter.rate, client.Duration(wait))
	}
	return nil
}

// Owe counts further items of a call that was allowed. It is the next calls that wait, so no batch is too large for a rate.
func (c Caller) Owe(items int) { c.meter.add(items, true) }

// add returns how long it is until it would not refuse.
func (m *meter) add(n int, regardless bool) (wait time.Duration) {
	if m == nil {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now, interval := time.Now(), m.rate.Interval()
	ahead := max(m.paid.Sub(now), 0)
	wait = ahead - max(burst-interval, 0)
	if wait <= 0 || regardless {
		m.paid = now.Add(ahead + time.Duration(n)*interval)
	}
	return wait
}
