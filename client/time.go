package client

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// longestDuration is some 292 years, and leaves room for rounding up.
const longestDuration = (math.MaxInt64/time.Millisecond - 1) * time.Millisecond

// Duration is a span of whole milliseconds, written as 500ms, 90s, 1h30m or 7d.
// Anything finer is rounded up, so that a wait is never shortened.
type Duration time.Duration

var (
	durationForm  = regexp.MustCompile(`^(\d+(\.\d+)?(ms|s|m|h|d))+$`)
	durationTerm  = regexp.MustCompile(`([\d.]+)([a-z]+)`)
	durationUnits = map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day}
	errDuration   = errors.New("must be a duration such as 500ms, 90s, 1h30m or 7d")
)

// ParseDuration reads a Duration. It is never negative.
func ParseDuration(s string) (Duration, error) {
	if len(s) > 64 {
		return 0, errDuration
	}
	// Nearly all are one small whole number, and a server reads several for each claim. 16 bits of days cannot overflow.
	unit := strings.TrimLeft(s, "0123456789")
	if n, err := strconv.ParseUint(strings.TrimSuffix(s, unit), 10, 16); err == nil && durationUnits[unit] != 0 {
		return Duration(time.Duration(n) * durationUnits[unit]), nil
	}
	return sumOfTerms(s)
}

func sumOfTerms(s string) (Duration, error) {
	if !durationForm.MatchString(s) {
		return 0, errDuration
	}
	sum := new(big.Rat) // exact, so that no fraction is too fine to be rounded up
	for _, term := range durationTerm.FindAllStringSubmatch(s, -1) {
		number, _ := new(big.Rat).SetString(term[1]) // the form leaves no room for an error
		sum.Add(sum, number.Mul(number, big.NewRat(durationUnits[term[2]].Milliseconds(), 1)))
	}
	if sum.Cmp(big.NewRat(longestDuration.Milliseconds(), 1)) > 0 {
		return 0, errors.New("is too long a duration")
	}
	millis := new(big.Int).Quo(sum.Num(), sum.Denom()).Int64()
	if !sum.IsInt() {
		millis++
	}
	return Duration(time.Duration(millis) * time.Millisecond), nil
}

func roundUp(d time.Duration) time.Duration {
	return (min(d, longestDuration) + time.Millisecond - 1).Truncate(time.Millisecond)
}

// Std returns d as a time.Duration.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string {
	if d <= 0 {
		return d.Std().String()
	}
	var text string
	rest := roundUp(d.Std())
	take := func(unit time.Duration, name string) {
		if rest >= unit {
			text += strconv.FormatInt(int64(rest/unit), 10) + name
			rest %= unit
		}
	}
	if rest >= 2*day { // people say 24h and 36h, but 7d
		take(day, "d")
	}
	take(time.Hour, "h")
	take(time.Minute, "m")
	take(time.Second, "s")
	take(time.Millisecond, "ms")
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}

// Time is a moment in RFC 3339: read with any offset, written in UTC with milliseconds.
// It is also read as SQL prints it, such as 2030-01-31 09:00:00+00.
type Time time.Time

// Std returns t as a time.Time.
func (t Time) Std() time.Time { return time.Time(t) }

// IsZero reports whether t is absent.
func (t Time) IsZero() bool { return t.Std().IsZero() }

func (t Time) String() string { return string(t.appendText(make([]byte, 0, timeSize))) }

const timeSize = len("2030-01-31T09:00:00.000Z")

// appendText puts the milliseconds in by hand, since package time writes its own RFC3339 three times as fast as any other layout.
func (t Time) appendText(to []byte) []byte {
	text, millis := t.Std().UTC().AppendFormat(to, time.RFC3339), t.Std().Nanosecond()/1e6
	return append(text[:len(text)-1], '.', byte('0'+millis/100), byte('0'+millis/10%10), byte('0'+millis%10), 'Z')
}

// MarshalText implements encoding.TextMarshaler.
func (t Time) MarshalText() ([]byte, error) { return t.appendText(make([]byte, 0, timeSize)), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Time) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(time.RFC3339, string(text))
	if err != nil {
		parsed, err = parseSQLTime(strings.ToUpper(trimBlanks(string(text))))
	}
	if err != nil {
		return err
	}
	if year := parsed.UTC().Year(); parsed.Truncate(time.Millisecond).IsZero() || year < 0 || year > 9999 { // or it could not be written back
		return errTime
	}
	*t = Time(parsed)
	return nil
}

var (
	dateAndClock = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[T ](\d\d?:\d\d:\d\d(?:[.,]\d+)?)(.*)$`)
	// offsetForm takes a space for the sign, since that is what a query string makes of a +.
	// It passes over the zone's name, which Go prints after the offset.
	offsetForm = regexp.MustCompile(`^ ?([ +-])(\d\d)(?::?(\d\d))?(?: [A-Z]{3,5}| [+-]\d{2,4})?$`)

	errTime     = errors.New("must be an RFC 3339 time such as 2030-01-31T09:00:00Z")
	errNoOffset = fmt.Errorf("%w; this one has no offset from UTC, so end it with Z or one such as +02:00", errTime)
)

// parseSQLTime takes no name of a zone but UTC in the place of an offset, because names such as CST and IST have several meanings.
func parseSQLTime(text string) (time.Time, error) {
	parts := dateAndClock.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, errTime
	}
	offset, ok := readOffset(parts[3])
	if !ok {
		return time.Time{}, errNoOffset
	}
	parsed, err := time.Parse(time.RFC3339, parts[1]+"T"+parts[2]+offset)
	if err != nil {
		return time.Time{}, errTime
	}
	return parsed, nil
}

// readOffset returns the offset as RFC 3339 writes it.
func readOffset(text string) (offset string, ok bool) {
	switch strings.TrimSpace(text) {
	case "Z", "UTC", "GMT":
		return "Z", true
	}
	parts := offsetForm.FindStringSubmatch(text)
	if parts == nil {
		return "", false
	}
	return strings.Replace(parts[1], " ", "+", 1) + parts[2] + ":" + cmp.Or(parts[3], "00"), true
}
