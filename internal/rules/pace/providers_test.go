package pace

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// provider is a simulated one. Its times are seconds since its first call.
type provider struct {
	// answer decides a call. It may keep state.
	answer func(now float64, id, inFlight int) reply
	// capacity is the most that it could have accepted by a time.
	capacity func(t float64) float64
	ended    func(id int) // hears that a call which it accepted is over, unless it is nil
	latency  float64      // of a call that it accepts
	spread   float64      // how far that varies, as a share
	refusal  float64      // the latency of one that it does not
}

type reply struct {
	kind       delivery.Kind // empty for success
	retryAfter float64
}

var throttle = reply{kind: delivery.Throttled}

func limiting(admits func(now float64, inFlight int) bool, capacity func(float64) float64) provider {
	return provider{capacity: capacity, latency: 0.02, answer: func(now float64, _, inFlight int) reply {
		if admits(now, inFlight) {
			return reply{}
		}
		return throttle
	}}
}

func unlimited() provider {
	return limiting(func(float64, int) bool { return true }, func(float64) float64 { return math.Inf(1) })
}

func bucket(rate, burst float64) provider { return moving(burst, math.Inf(1), rate) }

// moving is a token bucket whose rate changes every so often, and stays at the last.
func moving(burst, every float64, rates ...float64) provider {
	capacity := func(t float64) (sum float64) {
		for i, rate := range rates {
			span := t
			if i < len(rates)-1 {
				span = min(t, every)
			}
			sum, t = sum+rate*span, t-span
		}
		return burst + sum
	}
	var used, at float64
	return limiting(func(now float64, _ int) bool {
		used, at = max(used-(capacity(now)-capacity(at)), 0), now
		if used+1 > burst {
			return false
		}
		used++
		return true
	}, capacity)
}

// fixedWindow begins its first window a share of the way in.
func fixedWindow(quota, width, phase float64) provider {
	var window, used float64
	return limiting(func(now float64, _ int) bool {
		if w := math.Floor(now/width + phase); w != window {
			window, used = w, 0
		}
		used++
		return used <= quota
	}, func(t float64) float64 { return quota * (math.Floor(t/width+phase) + 1) })
}

func slidingWindow(quota, width float64) provider {
	var log []float64
	return limiting(func(now float64, _ int) bool {
		if log = slices.DeleteFunc(log, func(t float64) bool { return t <= now-width }); len(log) >= int(quota) {
			return false
		}
		log = append(log, now)
		return true
	}, func(t float64) float64 { return quota * (math.Floor(t/width) + 1) })
}

func concurrent(most int, latency float64) provider {
	p := limiting(func(_ float64, inFlight int) bool { return inFlight < most }, func(t float64) float64 { return t * float64(most) / latency })
	return p.taking(latency, 0)
}

func (p provider) taking(latency, spread float64) provider {
	p.latency, p.spread = latency, spread
	return p
}

func (p provider) refusingIn(latency float64) provider {
	p.refusal = latency
	return p
}

// asking has each throttle carry a Retry-After.
func (p provider) asking(retryAfter func(now float64) float64) provider {
	answer := p.answer
	p.answer = func(now float64, id, inFlight int) reply {
		r := answer(now, id, inFlight)
		if r == throttle {
			r.retryAfter = retryAfter(now)
		}
		return r
	}
	return p
}

func always(seconds float64) func(float64) float64 { return func(float64) float64 { return seconds } }

// failing answers some calls with r, before they reach the limit.
func (p provider) failing(r reply, when func(now float64, id int) bool) provider {
	answer := p.answer
	p.answer = func(now float64, id, inFlight int) reply {
		if when(now, id) {
			return r
		}
		return answer(now, id, inFlight)
	}
	return p
}

func (p provider) latencyOf(r reply, random *rand.Rand) time.Duration {
	if r.kind != "" {
		return seconds(p.refusal)
	}
	return seconds(p.latency * (1 + p.spread*(2*random.Float64()-1)))
}

// ideal is the shortest time in which n could be accepted, with so many in flight at most.
func (p provider) ideal(n, inFlight int) (t float64) {
	for p.capacity(t) < float64(n) {
		t += 0.01
	}
	return max(t+p.latency, float64(n)*p.latency/float64(inFlight))
}
