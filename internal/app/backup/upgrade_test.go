package backup_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/backup"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/testkit/manual"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
	"github.com/reknock/reknock/internal/testkit/storetest/dump"
)

// testdata has a folder for each version of the schema, with a store of each dialect as that version wrote it,
// and an export. All of them must open in today's code. Once a version is released, its folder is never changed.

var writeDumps = flag.Bool("dump", false, "write the folder of today's schema into testdata")

var dialects = []storetest.Kind{storetest.SQLite, storetest.PostgreSQL}

// record is what the server that wrote a dump answered, and the secrets that it gave out.
type record struct {
	At                     time.Time
	Receipt, Token, Cookie string
	Answers                map[string]any
}

func TestTodaysSchemaHasItsDumps(t *testing.T) {
	dir := fmt.Sprint("testdata/v", store.Version)
	for i := 0; *writeDumps && i < len(dialects); i++ {
		writeDump(t, dialects[i], dir)
	}
	for _, name := range []string{"sqlite.sql", "sqlite.json", "postgres.sql", "postgres.json", "export.jsonl"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Errorf("%v; run this test with -dump", err)
		}
	}
}

func TestAStoreOfEachVersionOpensWhole(t *testing.T) {
	eachVersion(t, func(t *testing.T, kind storetest.Kind, dir string) {
		db, fresh := kind.New(t), kind.New(t)
		dump.Load(t, db, manual.Read(t, dir+kind.Name+".sql"))
		r := readRecord(t, dir+kind.Name+".json")
		servertest.RunOn(t, fresh, func(s *servertest.Server) {
			r.holdAgainst(s, db)
			s.Header = http.Header{"Cookie": {r.Cookie}}
			s.Contains(s.Do(http.MethodGet, "/", "", "").OK().Body, "Sign out")
		})
		if got, want := dump.Of(t, db).Schema, dump.Of(t, fresh).Schema; got != want {
			t.Errorf("its schema is not that of a new store; has a migration been edited?\n%s", differingLines(got, want))
		}
	})
}

func TestAnExportOfEachVersionIsImportedWhole(t *testing.T) {
	eachVersion(t, func(t *testing.T, kind storetest.Kind, dir string) {
		db, r := kind.New(t), readRecord(t, dir+"sqlite.json")
		if _, err := imported(t, manual.Read(t, dir+"export.jsonl"), backup.Destination{DB: db}); err != nil {
			t.Fatal(err)
		}
		servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) { r.holdAgainst(s, db) })
	})
}

func TestAStoreOfEachVersionIsBackedUpAndRestoredWhole(t *testing.T) {
	eachVersion(t, func(t *testing.T, kind storetest.Kind, dir string) {
		db, target, r := kind.New(t), kind.New(t), readRecord(t, dir+kind.Name+".json")
		dump.Load(t, db, manual.Read(t, dir+kind.Name+".sql"))
		servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
			time.Sleep(time.Until(r.At))
			export := exported(s, db)
			s.Options.DB = db // which no server of today's has opened. The backup of an SQLite store has its version
			restored(s, target, func() {})
			s.Equal(doubts.ReplaceAllString(content(exported(s, target)), ""), doubts.ReplaceAllString(content(export), ""))
			s.Start()
			goOn(s, client.Lease{Receipt: r.Receipt}, r.Token)
		})
	})
}

func TestAnEventOfVersionOneCannotBeMovedEither(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		event := func(id, timing string) string { return `{"id":"` + id + `","queues":["q"],"payload":1` + timing + `}` }
		s.Publish(event("fired", `,"delay":"1m"`))
		s.Publish(event("waiting", `,"run_at":"2000-01-02T00:00:00Z"`))
		s.Ack(s.Take("q"))
		export := regexp.MustCompile(`("table":"events".*"run_at"):"[^"]*"`).ReplaceAllString(unsigned(exported(s, s.Options.DB)), "$1:null")
		s.Stop()
		s.Options.DB = storetest.SQLite.New(s.T)
		_, err := imported(s, export, backup.Destination{DB: s.Options.DB})
		s.Check(err)
		s.Start()

		s.Equal(s.Publish(event("fired", `,"delay":"1m"`)).Duplicate, true)
		s.Equal(s.Publish(event("waiting", `,"run_at":"2000-01-02T00:00:00Z"`)).Duplicate, true)
		for _, moved := range []string{event("fired", `,"delay":"1h"`), event("waiting", `,"run_at":"2000-01-01T12:00:00Z"`), event("waiting", "")} {
			s.Post("event/publish", moved).Refused(client.CodeEventConflict, "run_at")
		}
	})
}

func eachVersion(t *testing.T, test func(t *testing.T, kind storetest.Kind, dir string)) {
	dirs, _ := filepath.Glob("testdata/v*")
	for _, dir := range dirs {
		for _, kind := range dialects {
			t.Run(filepath.Base(dir)+"/"+kind.Name, func(t *testing.T) {
				t.Parallel()
				test(t, kind, "internal/app/backup/"+dir+"/")
			})
		}
	}
}

func readRecord(t *testing.T, name string) (r record) {
	if err := json.Unmarshal([]byte(manual.Read(t, name)), &r); err != nil || len(r.Answers) == 0 {
		t.Fatal(name, err)
	}
	return r
}

// holdAgainst moves the server to db, at the time of the dump.
func (r record) holdAgainst(s *servertest.Server, db string) {
	s.Stop()
	time.Sleep(time.Until(r.At))
	s.Options.DB = db
	s.Start()
	for route, then := range r.Answers {
		if now := servertest.As[any](s.Get(route)); !covers(now, then) {
			s.Errorf("%s answers\n%v\nand did answer\n%v", route, now, then)
		}
	}
	goOn(s, client.Lease{Receipt: r.Receipt}, r.Token)
}

// covers lets an answer gain fields, and word its why anew: that text is not stored.
func covers(now, then any) bool {
	switch then := then.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name := range then {
			if !covers(fields[name], then[name]) && (name != "text" || then["cause"] == nil) {
				return false
			}
		}
		return fields != nil
	case []any:
		items, _ := now.([]any)
		for i := range min(len(items), len(then)) {
			if !covers(items[i], then[i]) {
				return false
			}
		}
		return len(items) == len(then)
	}
	return reflect.DeepEqual(now, then)
}

func differingLines(a, b string) (lines string) {
	for line := range strings.Lines(a + b) {
		if strings.Count(a, line) != strings.Count(b, line) {
			lines += line
		}
	}
	return lines
}

func writeDump(t *testing.T, kind storetest.Kind, dir string) {
	db, files := kind.New(t), map[string]string{}
	servertest.RunOn(t, db, func(s *servertest.Server) {
		reachEveryState(s)
		lease, token := furnish(s)
		r := record{At: time.Now().UTC(), Receipt: lease.Receipt, Token: token, Cookie: signIn(s), Answers: map[string]any{}}
		routes := append([]string{"chart/get?span=1h&step=30m", "event/get?id=unrouted", "event/get?id=second"}, lists...)
		for _, d := range servertest.All(s, s.Client.Deliveries(s.Context(), client.DeliveryFilter{})) {
			routes = append(routes, "delivery/get/"+d.ID)
		}
		text := ""
		for _, route := range routes { // a line for each
			text += fmt.Sprintf(",\n%q: %s", route, strings.TrimSpace(s.Get(route).OK().Body))
		}
		head, err := json.Marshal(r)
		s.Check(err)
		files[kind.Name+".json"] = strings.TrimSuffix(string(head), "}}") + text[1:] + "\n}}\n"
	})
	sql := dump.Of(t, db)
	if files[kind.Name+".sql"] = sql.Schema + sql.Rows; kind.Name == storetest.SQLite.Name {
		files["export.jsonl"] = exported(t, db)
	}
	for _, table := range append([]*store.Table{{Name: "sessions"}}, store.Tables...) {
		if !strings.Contains(sql.Rows, table.Name+" VALUES") {
			t.Errorf("%s has no row", table.Name)
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// reachEveryState adds what furnish leaves out.
func reachEveryState(s *servertest.Server) {
	s.Set(`{"name":"other","retry":{"base":"1d","give_up_after":"9d","by_class":{"busy":{"attempts":3}}},"auto_redrive":{"classes":["bug"],"wait":"1d"}}`)
	ids := s.Fill("other", 5)
	s.Ack(s.Take("other"), `"outcome":"obsolete","reason":"sold out"`)
	s.Nack(s.Take("other"), `"kind":"permanent","class":"bad"`)
	s.Nack(s.Take("other"), `"class":"timeout","error":"it's late","maybe_sent":true`)
	s.Nack(s.Take("other"), `"kind":"throttled","class":"busy","retry_after":"1h"`)
	s.Act("pause", ids[4]).OK()
	s.Post("queue/dlq/dismiss/other", `{"reason":"r","limit":1}`).OK()
	s.Publish(`{"queues":["other"],"payload":1,"headers":{"locale":"é"},"deadline":"1999-01-01T00:00:00Z"}`)
	s.Publish(`{"queues":["other"],"payload":1,"tenant":"acme","priority":1,"delay":"1d"}`)
	for range 2 {
		s.Publish(`{"queues":["other"],"payload":1,"debounce":{"key":"d","wait":"1d"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}`)
	}
}

func signIn(s *servertest.Server) (cookie string) {
	request, err := http.NewRequest(http.MethodPost, "http://reknock.test/sign-in", strings.NewReader(url.Values{"token": {servertest.Token}}.Encode()))
	s.Check(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := s.Transport().RoundTrip(request)
	s.Check(err)
	defer response.Body.Close()
	cookie, _, _ = strings.Cut(response.Header.Get("Set-Cookie"), ";")
	return cookie
}
