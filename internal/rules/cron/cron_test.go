package cron

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
)

func rule(t *testing.T, expression, timezone string) Rule {
	t.Helper()
	zone, err := Zone(timezone)
	if err != nil {
		t.Fatal(err)
	}
	r, err := Parse(expression, zone)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

const minutes = "2006-01-02T15:04"

func at(text string) time.Time {
	t, _ := time.Parse(minutes, text)
	return t
}

func TestTicks(t *testing.T) {
	const newYork = "America/New_York"
	for name, c := range map[string]struct{ cron, zone, after, want string }{
		"a time that is skipped":     {"30 2 * * *", newYork, "2030-03-09T00:00", "2030-03-09T07:30 2030-03-10T07:00 2030-03-11T06:30"},
		"several that are skipped":   {"0,30 2,3 * * *", newYork, "2030-03-10T00:00", "2030-03-10T07:00 2030-03-10T07:30 2030-03-11T06:00"},
		"a time that is repeated":    {"30 1 * * *", newYork, "2030-11-02T00:00", "2030-11-02T05:30 2030-11-03T05:30 2030-11-04T06:30"},
		"from inside the repeat":     {"30 1 * * *", newYork, "2030-11-03T06:10", "2030-11-04T06:30"},
		"hourly in spring":           {"30 * * * *", newYork, "2030-03-10T06:00", "2030-03-10T06:30 2030-03-10T07:30 2030-03-10T08:30"},
		"hourly in autumn":           {"@hourly", newYork, "2030-11-03T04:30", "2030-11-03T05:00 2030-11-03T06:00 2030-11-03T07:00"},
		"a midnight that is skipped": {"@daily", "America/Santiago", "2024-09-07T12:00", "2024-09-08T04:00 2024-09-09T03:00"},
		"a change of half an hour":   {"15 2 * * *", "Australia/Lord_Howe", "2024-10-05T00:00", "2024-10-05T15:30 2024-10-06T15:15"},
		"a day that is skipped":      {"0 9 * * *", "Pacific/Apia", "2011-12-29T00:00", "2011-12-29T19:00 2011-12-30T10:00 2011-12-30T19:00"},
		"the end of a far leap year": {"0 12 * * *", newYork, "2096-12-30T18:00", "2096-12-31T17:00 2097-01-01T17:00"},
		"leap days":                  {"0 0 29 2 *", newYork, "2096-01-01T00:00", "2096-02-29T05:00 2104-02-29T05:00"},
		"either kind of day":         {"0 0 13 * fri", "UTC", "2030-01-10T00:00", "2030-01-11T00:00 2030-01-13T00:00 2030-01-18T00:00"},
		"the last of the month":      {" 0 0 L * * ", "UTC", "2030-02-01T00:00", "2030-02-28T00:00 2030-03-31T00:00"},
	} {
		r, tick := rule(t, c.cron, c.zone), at(c.after)
		var got []string
		for range strings.Fields(c.want) {
			tick = r.Next(tick)
			got = append(got, tick.UTC().Format(minutes))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

// byWalking finds the ticks by looking at the clock every quarter of an hour.
func byWalking(r Rule, from, until time.Time) (ticks []time.Time) {
	const step = 15 * time.Minute
	matches := func(wall time.Time) bool { return r.spec.Next(wall.Add(-time.Second)).Equal(wall) }
	highest := r.stretchAt(from).wall(from)
	for now := from.Add(step); now.Before(until); now = now.Add(step) {
		wall := r.stretchAt(now).wall(now)
		due := r.spec.Hour&everyHour == everyHour && matches(wall)
		for r.spec.Hour&everyHour != everyHour && highest.Before(wall) {
			highest = highest.Add(step)
			due = due || matches(highest)
		}
		if due {
			ticks = append(ticks, now)
		}
	}
	return ticks
}

func TestAYearOfTicksIsWhatWatchingTheClockGives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, zone := range []string{"America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "America/Havana", "Africa/Casablanca", "Antarctica/Troll"} {
		for _, cron := range []string{"30 2 * * *", "*/15 0-3 * * 0", "0 */2 * * *", "45 * * * *"} {
			r, from := rule(t, cron, zone), time.Date(2020+random.IntN(60), 1, 9, 0, 0, 0, 0, time.UTC)
			until := from.AddDate(1, 0, 0)
			var got []time.Time
			for tick := r.Next(from); tick.Before(until); tick = r.Next(tick) {
				got = append(got, tick)
			}
			if want := byWalking(r, from, until); !slices.EqualFunc(got, want, time.Time.Equal) {
				t.Errorf("%s in %s in %d: %d ticks, and not the %d that the clock has", cron, zone, from.Year(), len(got), len(want))
			}
		}
	}
}

func TestWhatCannotTickIsRefused(t *testing.T) {
	for expression, cause := range map[string]string{
		"": "five fields", "TZ=0": "timezone", "CRON_TZ=UTC * * * * *": "timezone", "61 * * * *": "61", "* * * *": "found 4", "*/0 * * * *": "step",
		"@every 5m": "*/5", "@reboot": "@hourly", "0 0 30 2 *": "no date", ", * * * *": "", strings.Repeat("1,", 200) + "1 * * * *": "255 bytes",
	} {
		if _, err := Parse(expression, time.UTC); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v", expression, err)
		}
	}
	for _, zone := range []string{"", "Mars/Olympus", "Local", "localtime", "../../etc/passwd", "America"} {
		if _, err := Zone(zone); err == nil {
			t.Errorf("%q is a zone", zone)
		}
	}
}

func TestSkipKeepsTheNewest(t *testing.T) {
	first := at("2030-01-01T00:00")
	for _, c := range []struct {
		cron         string
		gap          time.Duration
		keep, count  int
		last, goesOn time.Duration // after first
	}{
		{"@hourly", -time.Second, 0, 0, 0, 0},
		{"@hourly", 0, 0, 1, 0, time.Hour},
		{"@hourly", 150 * time.Minute, 1, 2, time.Hour, 2 * time.Hour},
		{"@hourly", 2 * time.Hour, 3, 0, 0, 0},
		{"* * * * * *", 9000 * time.Hour, 1000, limit.Counted, 9000*time.Hour - 1000*time.Second, 9000*time.Hour - 999*time.Second},
	} {
		next, got := rule(t, c.cron, "UTC").Skip(first, first.Add(c.gap), c.keep)
		if next.Sub(first) != c.goesOn || got.Count != c.count || got.Count > 0 && got.Last.Sub(first) != c.last {
			t.Errorf("%+v: goes on at %s, past %+v", c, next, got)
		}
	}
}
