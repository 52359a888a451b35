package console

import (
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/alert"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
)

// functions are those that templates may call.
func (c *console) functions() template.FuncMap {
	return template.FuncMap{
		"when":       func(t client.Time) template.HTML { return when(t.Std(), c.clock.now()) },
		"local":      writeLocalTime,
		"number":     number,
		"counted":    counted,
		"plural":     plural,
		"lasted":     lasted,
		"capital":    capital,
		"words":      func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
		"link":       link,
		"segment":    url.PathEscape,
		"asset":      assetLink,
		"shell":      phrase.ShellWord,
		"controls":   phrase.Controls,
		"recurrence": phrase.Recurrence,
		"progress":   phrase.ProgressOf,
		"target":     phrase.DeliveredBy,
		"gist":       alert.Gist,
		"reason":     phrase.Reason,
		"inDoubt":    phrase.InDoubt,
		"explain":    phrase.Explanation,
		"steps":      func(d client.DeliveryRecord) []phrase.Step { return phrase.NextSteps(d, c.clock.now()) },
		"removed":    func() string { return phrase.Removed },
		"growth":     phrase.Growth,
		"thrownAt":   phrase.ThrownAt,
		"queuesOf":   phrase.RedriveQueues,
		"nextProbe":  c.nextProbe,
		"settings":   settings,
		"pair":       func(name string, value any) pair { return pair{name, value} },
		"input":      func(label, name string, query url.Values) input { return input{label, name, query.Get(name)} },
	}
}

// clock follows that of the store, which with PostgreSQL need not be this machine's.
type clock struct{ ahead atomic.Int64 }

func (c *clock) set(now time.Time) { c.ahead.Store(int64(time.Until(now))) }
func (c *clock) now() time.Time    { return time.Now().Add(time.Duration(c.ahead.Load())) }

const exactTime = "2006-01-02 15:04:05.000 UTC"

// when writes a time in both of its forms. The style sheet shows one.
func when(t, now time.Time) template.HTML {
	if t.IsZero() {
		return ""
	}
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%s"><span class="relative">%s</span><span class="exact">%[2]s</span></time>`,
		client.Time(t), t.UTC().Format(exactTime), relative(t.Sub(now))))
}

// nextProbe is for a scope that is down.
func (c *console) nextProbe(at client.Time) template.HTML {
	words, at := phrase.NextProbe(at, c.clock.now())
	return template.HTML(template.HTMLEscapeString(words)) + when(at.Std(), c.clock.now())
}

// relative has its twin in live.js, which keeps it true while a page stays open.
func relative(d time.Duration) string {
	switch {
	case d.Abs() < time.Second:
		return "now"
	case d > 0:
		return "in " + roughly(d)
	}
	return roughly(-d) + " ago"
}

// roughly uses the largest unit of which there are two.
func roughly(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}} {
		if d >= 2*unit.size || d >= unit.size && unit.size == time.Second {
			return strconv.Itoa(int(d/unit.size)) + unit.name
		}
	}
	return strconv.Itoa(int(d.Milliseconds())) + "ms"
}

func lasted(from, to client.Time) string { return roughly(to.Std().Sub(from.Std())) }

func number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// counted is number for a count that stops at limit.Counted.
func counted(n int) string {
	if n >= limit.Counted {
		return number(n) + "+"
	}
	return number(n)
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return number(n) + " " + many
}

func capital(text string) string {
	if text != "" && 'a' <= text[0] && text[0] <= 'z' {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}

// link adds a query to a path, from names and values in turn. It leaves out those without a value.
func link(path string, fields ...any) string {
	query := url.Values{}
	for i := 0; i+1 < len(fields); i += 2 {
		query.Set(fmt.Sprint(fields[i]), fmt.Sprint(fields[i+1]))
	}
	return withQuery(path, filledIn(query))
}

func withQuery(path string, query url.Values) string {
	return strings.TrimSuffix(path+"?"+exactly(query).Encode(), "?")
}

// exactly keeps a query from being trimmed on its way back.
func exactly(query url.Values) url.Values {
	for _, values := range query {
		if slices.ContainsFunc(values, func(value string) bool { return value != clean.Trim(value) }) {
			query = maps.Clone(query)
			query.Set(exactField, "1")
			break
		}
	}
	return query
}

// linkWith returns the page's own address with one field changed, or left out if the value is empty.
func (v *visit) linkWith(name, value string) string {
	query := url.Values{name: {value}}
	for other, values := range v.query {
		if other != name && other != "cursor" {
			query[other] = values
		}
	}
	return withQuery(v.URL.EscapedPath(), filledIn(query))
}

type pair struct {
	Name  string
	Value any
}

type input struct{ Label, Name, Value string }

// settings lists what is set under the names that the API and the config file use, so that none can be forgotten here.
func settings(value any) (list []pair, _ error) {
	fields, err := catalog.Flatten(value)
	delete(fields, "name")
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		text := fields[name]
		if items, isList := strings.CutPrefix(text, `["`); isList {
			text = strings.ReplaceAll(strings.TrimSuffix(items, `"]`), `","`, ", ")
		}
		list = append(list, pair{name, text})
	}
	return list, err
}
