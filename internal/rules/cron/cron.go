// Package cron holds the rules for when a schedule ticks. Like package delivery it is pure.
//
// A library reads the expression and finds its matches on a clock that never changes.
// What a change of the clock does to them is decided here.
package cron

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // for machines that have no zones of their own

	parser "github.com/netresearch/go-cron"

	"github.com/reknock/reknock/internal/base/limit"
)

// Rule is a cron expression in a time zone, or an interval.
type Rule struct {
	every int64 // seconds
	spec  *parser.SpecSchedule
	zone  *time.Location
}

const everyHour = 1<<24 - 1

var (
	// Nine years reach from one leap day to the next, even across 2100.
	syntax = parser.MustNewParser(parser.SecondOptional | parser.Minute | parser.Hour | parser.Dom | parser.Month | parser.Dow |
		parser.Descriptor | parser.DowOrDom | parser.Extended).WithMaxSearchYears(9)

	// The capital keeps out localtime, and the other files beside a machine's zones.
	zoneForm = regexp.MustCompile(`^[A-Z][\w+-]*(/[\w+-]+)*$`)
)

// Zone finds an IANA time zone. Its errors, and those of Parse, continue a sentence that begins with a field's name.
func Zone(name string) (*time.Location, error) {
	if len(name) <= limit.Name && zoneForm.MatchString(name) && name != "Local" {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, errors.New("must be UTC or an IANA time zone, such as America/New_York")
}

// Parse reads five fields, six with seconds first, or a word such as @hourly.
func Parse(expression string, zone *time.Location) (Rule, error) {
	switch expression = strings.TrimSpace(expression); {
	case len(expression) > limit.ID:
		return Rule{}, fmt.Errorf("may be %d bytes at most", limit.ID)
	case strings.Contains(expression, "TZ="):
		return Rule{}, errors.New("cannot name a time zone; give that as timezone")
	}
	if err := refuseForeign(expression); err != nil {
		return Rule{}, err
	}
	spec, err := parseSpec(expression)
	return Rule{spec: spec, zone: zone}, err
}

// Every ticks at the multiples of an interval, counted from 1970. So all nodes agree, and a restart moves no tick.
func Every(interval time.Duration) (Rule, error) {
	if interval < time.Second || interval > limit.Delay || interval%time.Second != 0 {
		return Rule{}, fmt.Errorf("must be whole seconds, from 1s to %dd", limit.Delay/(24*time.Hour))
	}
	return Rule{every: int64(interval / time.Second)}, nil
}

func parseSpec(expression string) (*parser.SpecSchedule, error) {
	parsed, err := syntax.Parse(expression)
	if err != nil {
		return nil, fmt.Errorf("must be five fields such as '30 9 * * 1-5', six with seconds first, or a word such as @hourly (%w)", err)
	}
	spec, byCalendar := parsed.(*parser.SpecSchedule)
	if !byCalendar {
		interval, _ := parsed.(parser.ConstantDelaySchedule)
		return nil, refuseInterval(interval.Delay)
	}
	spec.Location = time.UTC
	if spec.Second == 0 || spec.Minute == 0 || spec.Hour == 0 || spec.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, errors.New("matches no date and time that exist")
	}
	return spec, nil
}

// Next returns the first tick after t, or zero if there is none for years.
//
// A rule that has all hours keeps to real time. Any other is about times of day: those that a change
// of the clock skips tick once, together, as the gap ends, and one that it repeats ticks the first time.
func (r Rule) Next(t time.Time) time.Time {
	if r.every == 0 {
		return r.nextMatch(t)
	}
	past := (t.Unix()%r.every + r.every) % r.every
	return time.Unix(t.Unix()-past+r.every, 0).UTC()
}

func (r Rule) nextMatch(t time.Time) time.Time {
	timesOfDay := r.timesOfDay()
	for s := r.stretchAt(t); ; {
		after := s.wall(t)
		if timesOfDay && !s.start.IsZero() {
			before := s.start.Add(-time.Second)
			if shown := r.stretchAt(before).wall(before); shown.After(after) {
				after = shown
			}
		}
		match := r.spec.Next(after)
		if match.IsZero() {
			return match
		} else if tick := match.Add(-s.offset); s.end.IsZero() || tick.Before(s.end) {
			return tick
		}
		next := r.stretchAt(s.end)
		if timesOfDay && match.Before(next.wall(s.end)) {
			return s.end.UTC()
		}
		t, s = s.end.Add(-time.Second), next
	}
}

func (r Rule) timesOfDay() bool { return r.every == 0 && r.spec.Hour&everyHour != everyHour }

// longestRepeat parts a small correction of the clock from one after which nothing that it showed is to be believed.
const longestRepeat = 3 * time.Hour

// NextAfterStepBack is Next for a machine whose clock has been set back to now. As when a zone's clock goes back, a
// rule that has all hours goes on ticking, and any other does not repeat the times of day up to its last tick.
func (r Rule) NextAfterStepBack(now, lastTick time.Time) time.Time {
	if r.timesOfDay() && lastTick.After(now) && lastTick.Sub(now) <= longestRepeat {
		return r.Next(lastTick)
	}
	return r.Next(now)
}

// stretch is a time during which a zone's clock does not change. A zero start or end is none.
type stretch struct {
	start, end time.Time
	offset     time.Duration
}

func (r Rule) stretchAt(t time.Time) (s stretch) {
	t = t.In(r.zone)
	_, seconds := t.Zone()
	s.offset = time.Duration(seconds) * time.Second
	// Beyond the changes that a zone lists, Go ends a stretch 365 days into each year, even on the 366th.
	s.start, s.end = t.ZoneBounds()
	if !s.end.IsZero() && !s.end.After(t) {
		s.end = s.end.Add(24 * time.Hour)
	}
	return s
}

// wall returns what the clock shows at t, as if that were UTC.
func (s stretch) wall(t time.Time) time.Time { return t.UTC().Add(s.offset) }
