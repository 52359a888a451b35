package cron

import (
	"strings"
	"testing"
	"time"
)

func TestAnotherSchedulersFormIsRefusedWithTheOneThatMeansTheSame(t *testing.T) {
	// The ticks are the first two after the start of 2030, which is a Tuesday.
	for expression, c := range map[string]struct{ same, ticks string }{
		"0 12 * * ? *":       {"0 12 * * *", "2030-01-01T12:00 2030-01-02T12:00"},
		"cron(0 12 * * ? *)": {"0 12 * * *", "2030-01-01T12:00 2030-01-02T12:00"},
		"0 12 * * ? 2031":    {"0 12 * * *", "2030-01-01T12:00 2030-01-02T12:00"},
		"0/15 * * * ? *":     {"0/15 * * * *", "2030-01-01T00:15 2030-01-01T00:30"},
		"0 8 1 * ? *":        {"0 8 1 * *", "2030-01-01T08:00 2030-02-01T08:00"},
		"0 18 ? * MON-FRI *": {"0 18 * * MON-FRI", "2030-01-01T18:00 2030-01-02T18:00"},
		"0 18 ? * 2-6 *":     {"0 18 * * MON-FRI", "2030-01-01T18:00 2030-01-02T18:00"},
		"0 18 ? * 1,7 *":     {"0 18 * * SUN,SAT", "2030-01-05T18:00 2030-01-06T18:00"},
		"0 18 ? * 2/2 *":     {"0 18 * * MON-SAT/2", "2030-01-02T18:00 2030-01-04T18:00"},
		"0 18 ? * L *":       {"0 18 * * SAT", "2030-01-05T18:00 2030-01-12T18:00"},
		"15 10 ? * 6L *":     {"15 10 * * FRI#L", "2030-01-25T10:15 2030-02-22T10:15"},
		"15 10 ? * 2#1 *":    {"15 10 * * MON#1", "2030-01-07T10:15 2030-02-04T10:15"},
		"0 0 12 * * ? *":     {"0 12 * * *", "2030-01-01T12:00 2030-01-02T12:00"},
		"30 0 12 ? * 1 *":    {"30 0 12 * * SUN", "2030-01-06T12:00 2030-01-13T12:00"},
		"0 0 12 ? * 2":       {"0 12 * * MON", "2030-01-07T12:00 2030-01-14T12:00"},
		"rate(5 minutes)":    {"*/5 * * * *", "2030-01-01T00:05 2030-01-01T00:10"},
		"rate(1 hour)":       {"0 * * * *", "2030-01-01T01:00 2030-01-01T02:00"},
		"rate(120 minutes)":  {"0 */2 * * *", "2030-01-01T02:00 2030-01-01T04:00"},
		"rate(1 day)":        {"0 0 * * *", "2030-01-02T00:00 2030-01-03T00:00"},
		"@every 10m":         {"*/10 * * * *", "2030-01-01T00:10 2030-01-01T00:20"},
	} {
		if _, err := Parse(expression, time.UTC); err == nil || !strings.Contains(err.Error(), "write '"+c.same+"'") {
			t.Errorf("%q: %v", expression, err)
		}
		r := rule(t, c.same, "UTC")
		first := r.Next(at("2030-01-01T00:00"))
		if got := first.Format(minutes) + " " + r.Next(first).Format(minutes); got != c.ticks {
			t.Errorf("%q ticks at %s", c.same, got)
		}
	}
}

func TestARefusalSaysWhereNoFormMeansQuiteTheSame(t *testing.T) {
	for expression, cause := range map[string]string{
		"0 12 * * ? 2031": "some years",
		"0 0 12 ? * 1-5":  "'0 12 * * SUN-THU' for what Quartz means, or '0 12 * * MON-FRI' for what Spring does",
		"rate(7 minutes)": "no expression has this interval",
		"0 99 * * ? *":    "five fields such as",
	} {
		if _, err := Parse(expression, time.UTC); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v", expression, err)
		}
	}
}

func TestSixFieldsWithOneMeaningAreTaken(t *testing.T) {
	for expression, want := range map[string]string{
		"0 0 12 * * ?": "2030-01-01T12:00", "0 0 12 ? * *": "2030-01-01T12:00", "0 0 12 ? * WED": "2030-01-02T12:00",
		"0 0 12 ? * MON#1": "2030-01-07T12:00", "0 0 12 ? * 0,6": "2030-01-05T12:00", "0 0 12 ? * 1-7": "2030-01-01T12:00",
		"0 0 12 * * 1": "2030-01-07T12:00", "0 12 * * * *": "2030-01-01T00:12", "0 12 ? * 1": "2030-01-07T12:00",
	} {
		if got := rule(t, expression, "UTC").Next(at("2030-01-01T00:00")).Format(minutes); got != want {
			t.Errorf("%q ticks at %s", expression, got)
		}
	}
}
