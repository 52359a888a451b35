package backup_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/app/backup"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func wantRefusal(t *testing.T, export, db, words string) {
	t.Helper()
	_, err := imported(t, export, backup.Destination{DB: db})
	if text := fmt.Sprint(err); !errors.Is(err, backup.ErrBadExport) || !strings.Contains(text, words) || strings.Contains(text, "9007199254740993") {
		t.Errorf("got %v, want a refusal that says %q", err, words)
	}
}

// wantImport also shows that the store was empty until now.
func wantImport(t *testing.T, export, db string) {
	t.Helper()
	if _, err := imported(t, export, backup.Destination{DB: db}); err != nil {
		t.Fatal(err)
	}
	if got := exported(t, db); content(got) != content(sampleExport(t)) {
		t.Errorf("it became\n%s", got)
	}
}

func TestAFileThatIsCutOffImportsNothing(t *testing.T) {
	export := sampleExport(t)
	storetest.Each(t, func(t *testing.T, db string) {
		lastLine := strings.Index(export, `{"end"`)
		for _, size := range []int{strings.Index(export, "\n"), len(export) / 3, len(export) / 2, lastLine - 1, lastLine, lastLine + 11, len(export) - 2} {
			wantRefusal(t, export[:size], db, "cut off")
		}
		wantImport(t, export, db)
	})
}

func TestABadFileIsRefusedWithItsCause(t *testing.T) {
	export := sampleExport(t)
	edited := func(old, replacement string) string { return strings.Replace(unsigned(export), old, replacement, 1) }
	queue := regexp.MustCompile(`(?m)^\{"table":"queues".*\n`).FindString(export)
	storetest.Each(t, func(t *testing.T, db string) {
		for words, file := range map[string]string{
			"is empty":                    "\r\n",
			"reknock restore":             "SQLite format 3\x00",
			"gunzip":                      "\x1f\x8b\x08",
			"line 1 is not the header":    `{"topic":"t","payload":9007199254740993}`,
			"a newer Reknock":             edited(`"version":`, `"version":99`),
			"has changed":                 strings.Replace(export, "é", "?", 1),
			"is not UTF-8":                strings.Replace(export, "é", "\xe9", 1),
			"as UTF-16 does":              strings.Join(strings.Split(export, ""), "\x00"),
			"CR without an LF":            strings.ReplaceAll(export, "\n", "\r"),
			"after the end":               export + export,
			"line 2 is not a row":         edited(`{"table"`, `{table`),
			`no table "tails"`:            edited(`"queues"`, `"tails"`),
			"queues.paused is missing":    edited(`"paused":false,`, ``),
			`no column "colour"`:          edited(`"paused":false,`, `"paused":false,"colour":1,`),
			"queues.paused has a value":   edited(`"paused":false`, `"paused":null`),
			"events.seq has a value":      edited(`"seq":1,`, `"seq":"9007199254740993",`),
			"the rows do not fit":         edited(queue, queue+queue),
			"line 2 is over 33554432 byt": edited(queue, strings.Repeat("x", 33<<20)),
		} {
			wantRefusal(t, file, db, words)
		}
		wantImport(t, export, db)
	})
}

func TestARowWithARepeatedColumnOrFarTooManyIsNoRow(t *testing.T) {
	var many strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&many, `"c%d":1,`, i)
	}
	export, db := unsigned(sampleExport(t)), storetest.SQLite.New(t)
	for _, more := range []string{`"paused":true,`, many.String()} {
		wantRefusal(t, strings.Replace(export, `"paused":false,`, more+`"paused":false,`, 1), db, "is not a row")
	}
}

func TestAnExportReadsAsWindowsSavesIt(t *testing.T) {
	wantImport(t, "\r\n"+strings.ReplaceAll(sampleExport(t), "\n", " \r\n\r\n")+"\x1a", storetest.SQLite.New(t))
}

func unsigned(export string) string {
	return regexp.MustCompile(`,"sha256":"\w+"`).ReplaceAllString(export, "")
}

// A flaw of each kind, as a pattern and what replaces its first match.
var flaws = map[string][2]string{
	"a delivery is in the one table for its state":                 {`"table":"live"(.*"state":"pending".*"finished_at"):null`, `"table":"finished"$1:"2000-01-01T00:00:00Z"`},
	"a delivery has its event":                                     {`.*"table":"events".*"id":"first".*\n`, ``},
	"an event is kept only with a delivery":                        {`.*"table":"finished".*"event_id":"erased".*\n`, ``},
	"only an erase takes a payload":                                {`("id":"first".*"payload"):"1"`, `$1:""`},
	"a corrected delivery, and no other, has a payload of its own": {`.*"table":"corrections".*\n`, ``},
	"live and dead work has its queue":                             {`("table":"live".*"queue"):"sms"`, `$1:"gone"`},
	"the counts are exact":                                         {`("table":"counts".*"n"):`, `$1:1`},
	"work with an order key, and no other, is in its line":         {`"line":"sms/k"`, `"line":"sms/other"`},
	"all of a line but its head is blocked":                        {`"blocked":true`, `"blocked":false`},
	"an effect is kept with the deliveries that asked for it":      {`.*"table":"effects".*\n`, ``},
	"a subscription has its queue":                                 {`("table":"subscriptions".*"queue"):"sms"`, `$1:"gone"`},
	"a redrive has what it is yet to release":                      {`.*"table":"selections".*\n`, ``},
	"no id will be handed out again":                               {`"last_id":\d+`, `"last_id":2`},
	"an event is found by its id":                                  {`("table":"events".*"digest":")`, `${1}x`},
	"events.payload is JSON":                                       {`("id":"first".*"payload"):"1"(.*"checksum"):\d+`, `$1:{"base64":"/w=="}$2:0`},
	"a history can be read":                                        {`"history":"\[\]"`, `"history":"7"`},
	"a payload matches its checksum":                               {`("id":"first".*"payload"):"1"`, `$1:"2"`},
	"details and results are kept only with their delivery":        {`("table":"details".*"delivery_id"):`, `$1:9`},
	"a delivery has the result that its record tells of":           {`.*"table":"results".*\n`, ``},
	"only leased work has a lease":                                 {`"lease_until":"[^"]+"`, `"lease_until":null`},
}

func TestCheckFindsEachKindOfFlaw(t *testing.T) {
	export := unsigned(sampleExport(t))
	storetest.Each(t, func(t *testing.T, db string) {
		flawed := ""
		for rule, edit := range flaws {
			pattern := regexp.MustCompile(edit[0])
			match := pattern.FindString(export)
			flawed = strings.Replace(export, match, pattern.ReplaceAllString(match, edit[1]), 1)
			report, err := imported(t, flawed, backup.Destination{DB: db})
			if !errors.Is(err, backup.ErrFlawed) || !slices.ContainsFunc(report.Flaws, func(f store.Flaw) bool { return f.Rule == rule }) {
				t.Fatalf("against the rule that %s, it found %+v (%v)", rule, report.Flaws, err)
			}
		}
		taken, err := imported(t, flawed, backup.Destination{DB: db, AllowFlaws: true})
		if found, checkErr := backup.Check(t.Context(), db, quiet); err != nil || checkErr != nil || fmt.Sprint(found) != fmt.Sprint(taken) {
			t.Errorf("it was taken with %+v (%v), and has %+v (%v)", taken, err, found, checkErr)
		}
	})
}
