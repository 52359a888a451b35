package cron

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	awsCron = regexp.MustCompile(`(?is)^cron\s*\((.*)\)$`)
	awsRate = regexp.MustCompile(`(?i)^rate\s*\(\s*(\d{1,4})\s+(minute|hour|day)s?\s*\)$`)

	rateUnits = map[string]time.Duration{"minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour}

	// dayNumber matches a number that stands for a day of the week, and not one after a / or a #.
	dayNumber = regexp.MustCompile(`(^|[,-])0*(\d+)`)
	// openStep matches a step without an end. Quartz ends it on Saturday, and the parser would go on to Sunday.
	openStep = regexp.MustCompile(`(^|,)([A-Z]{3})/`)
	lastDay  = regexp.MustCompile(`([A-Z]{3})L`)

	quartzDays = map[string]string{"1": "SUN", "2": "MON", "3": "TUE", "4": "WED", "5": "THU", "6": "FRI", "7": "SAT"}
	unixDays   = map[string]string{"1": "MON", "2": "TUE", "3": "WED", "4": "THU", "5": "FRI", "6": "SAT", "7": "SUN"}
)

// refuseForeign refuses the expressions of AWS EventBridge and Quartz, and says what to write for them.
// The parser would take several of them, and tick at other times than their author meant.
func refuseForeign(expression string) error {
	if rate := awsRate.FindStringSubmatch(expression); rate != nil {
		n, _ := strconv.Atoi(rate[1]) // it is four digits at most
		return refuseInterval(time.Duration(n) * rateUnits[strings.ToLower(rate[2])])
	}
	fields := strings.Fields(awsCron.ReplaceAllString(expression, "$1"))
	switch {
	// Only the two fields for days take a ?, so its place tells which field is the first.
	case len(fields) == 6 && (awsCron.MatchString(expression) || fields[2] == "?" || fields[4] == "?"):
		return refuseYear("AWS's form, with minutes first and a year last", append([]string{"0"}, fields...))
	case len(fields) == 7 && (fields[3] == "?" || fields[5] == "?"):
		return refuseYear("Quartz's form, with a year last", fields)
	case len(fields) == 6 && fields[3] == "?":
		return refuseNumberedDays(fields)
	}
	return nil
}

// refuseYear takes Quartz's seven fields.
func refuseYear(form string, fields []string) error {
	same := rewrite(fields[:6], quartzDays)
	if _, err := parseSpec(same); err != nil {
		return fmt.Errorf("is in %s; write five fields such as '30 9 * * MON-FRI'", form)
	}
	if fields[6] != "*" {
		return fmt.Errorf("is in %s, and a schedule cannot be limited to some years; for every year, write '%s'", form, same)
	}
	return fmt.Errorf("is in %s; write '%s'", form, same)
}

// refuseNumberedDays takes six fields that Quartz and Spring both accept. Day 1 is Sunday in Quartz, and Monday in Spring.
func refuseNumberedDays(fields []string) error {
	quartz, unix := rewrite(fields, quartzDays), rewrite(fields, unixDays)
	if quartz == unix || fields[5] == "1-7" {
		return nil
	}
	for _, number := range dayNumber.FindAllStringSubmatch(fields[5], -1) {
		if quartzDays[number[2]] == "" { // Quartz has no day 0, so this cannot be its numbering
			return nil
		}
	}
	return fmt.Errorf("has a ? and days of the week by number, which Quartz counts from Sunday and Spring from Monday; "+
		"write '%s' for what Quartz means, or '%s' for what Spring does", quartz, unix)
}

// rewrite gives six fields the form that Parse takes, with names for the days of the week.
func rewrite(fields []string, days map[string]string) string {
	fields = slices.Clone(fields)
	fields[5] = nameDays(strings.ToUpper(fields[5]), days)
	if fields[0] == "0" {
		fields = fields[1:]
	}
	return strings.ReplaceAll(strings.Join(fields, " "), "?", "*")
}

func nameDays(field string, days map[string]string) string {
	if field == "L" {
		return days["7"]
	}
	field = dayNumber.ReplaceAllStringFunc(field, func(match string) string {
		parts := dayNumber.FindStringSubmatch(match)
		return parts[1] + cmp.Or(days[parts[2]], parts[2])
	})
	return lastDay.ReplaceAllString(openStep.ReplaceAllString(field, "$1$2-SAT/"), "$1#L")
}

// refuseInterval refuses a fixed time between ticks.
func refuseInterval(every time.Duration) error {
	if same := expressionFor(every); same != "" {
		return fmt.Errorf("must follow the calendar; give the interval as every instead, or write '%s'", same)
	}
	return errors.New("must follow the calendar, and no expression has this interval; give it as every instead")
}

// expressionFor returns "" for an interval that does not divide the next larger unit, since its steps would be uneven.
func expressionFor(every time.Duration) string {
	const day = 24 * time.Hour
	divides := func(unit, cycle time.Duration) bool { return every >= unit && every%unit == 0 && cycle%every == 0 }
	switch {
	case every == 7*day:
		return "@weekly"
	case every == day:
		return "0 0 * * *"
	case every == time.Hour:
		return "0 * * * *"
	case every == time.Minute:
		return "* * * * *"
	case divides(time.Hour, day):
		return fmt.Sprintf("0 */%d * * *", every/time.Hour)
	case divides(time.Minute, time.Hour):
		return fmt.Sprintf("*/%d * * * *", every/time.Minute)
	case divides(time.Second, time.Minute):
		return fmt.Sprintf("*/%d * * * * *", every/time.Second)
	}
	return ""
}
