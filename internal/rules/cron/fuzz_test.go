package cron

import (
	"testing"
	"time"
)

func FuzzTicksRiseAndNoneIsPassedOver(f *testing.F) {
	zones := []string{"UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "Africa/Casablanca", "America/Santiago"}
	for i, seed := range []string{
		"* * * * * *", "30 2 * * *", "*/15 0-3 * * 0", "@daily", "0 0 29 2 *", "0 0 L * *", "0 9 15W * *", "0 0 * feb mon#5",
		"0 22-2 * * 5L", "0 0 L-3 * ?", "0 0 30 2 *", "@every 5m", "TZ=UTC", ", * * * *",
		"cron(0 12 ? * 6L *)", "0 0 12 ? * 2-6", "0 0 12 * * ? 2030", "rate(0 days)",
	} {
		f.Add(seed, uint8(i), uint32(at("2030-03-10T06:00").Unix()))
	}
	f.Fuzz(func(t *testing.T, expression string, zone uint8, from uint32) {
		if _, err := Parse(expression, time.UTC); err != nil {
			return
		}
		r := rule(t, expression, zones[int(zone)%len(zones)])
		ticks := firstTicks(t, r, time.Unix(int64(from), 0))
		if n := len(ticks); n > 1 {
			next, skipped := r.Skip(ticks[0], ticks[n-1], 1)
			if !next.Equal(ticks[n-1]) || !skipped.Last.Equal(ticks[n-2]) || skipped.Count != n-1 {
				t.Errorf("of %v, %q skips %+v and goes on at %s", ticks, expression, skipped, next)
			}
		}
	})
}

// firstTicks returns a few, each of which must be the next from wherever before it one looks.
func firstTicks(t *testing.T, r Rule, now time.Time) (ticks []time.Time) {
	for tick := r.Next(now); !tick.IsZero() && len(ticks) < 3; now, tick = tick, r.Next(tick) {
		if !tick.After(now) || tick.Nanosecond() != 0 {
			t.Fatalf("after %s comes %s", now, tick)
		}
		for _, between := range []time.Time{now.Add(tick.Sub(now) / 2), tick.Add(-time.Second), tick.Add(-time.Millisecond)} {
			if got := r.Next(between); !got.Equal(tick) {
				t.Fatalf("after %s comes %s, but after %s comes %s", now, tick, between, got)
			}
		}
		ticks = append(ticks, tick)
	}
	return ticks
}
