package backup_test

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/backup"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

const oddPayload = "{\"z\":9007199254740993, \"a\":1.10,\r\n\t\"z\":\"<é😀>\\u00e9\\ud800\\u0000\u2028\"}"

func quiet(string, int, int) {}

// furnish leaves a row in every table, and returns a lease that is running and the secret of a token.
func furnish(s *servertest.Server) (client.Lease, string) {
	s.Set(`{"name":"sms","topics":["t.*"],"lease":"1h","alerts":{"dlq_depth":1}}`)
	s.Set(`{"name":"hook","push":{"webhook":{"url":"https://example.test/"}}}`)
	s.Post("provider/set", `{"name":"sms","max_in_flight":50}`).OK()
	s.Post("tenant/set", `{"provider":"sms","tenant":"acme","weight":2,"rate":"5000/s","burst":9}`).OK()
	s.Post("schedule/set", `{"name":"yearly","cron":"0 0 1 12 *","queues":["sms"],"payload":[1]}`).OK()
	s.Publish(`{"id":"unrouted","topic":"nobody","allow_unrouted":true,"payload":0}`)
	s.Publish(`{"id":"erased","topic":"t.a","payload":0}`)
	s.Post("event/erase", `{"id":"erased","reason":"asked"}`).OK()
	dead := s.FillFor("small", "sms", 4)
	s.Kill("sms", "bug")
	s.Redrive("sms", `"id":"done","limit":1`)
	s.Ack(s.Take("sms"))
	s.Redrive("sms", `"id":"plan","limit":2,"dry_run":true`)
	s.Act("correct", dead[3], `"payload":"mended"`).OK()
	s.Post("queue/dlq/import/sms", `{"reason":"moved","items":[{"id":"imported","payload":1,"class":"old"}]}`).OK()
	furnishAttachments(s)
	s.Publish(`{"id":"first","topic":"t.a","order_key":"k","payload":1}`)
	s.Publish(`{"id":"second","topic":"t.a","order_key":"k","tenant":"acme","priority":2,"entity":"é","headers":{"locale":"é\n"},"payload":` + oddPayload + `}`)
	lease := s.Take("sms")
	s.Post("once/begin", `{"key":"charge","receipt":"`+lease.Receipt+`"}`).OK()
	time.Sleep(10 * time.Minute) // for alerts and charts
	return lease, s.Token(`{"name":"worker","scopes":["work"]}`)
}

// furnishAttachments leaves a delivery with a result, and with an error that is too long for its record.
func furnishAttachments(s *servertest.Server) {
	s.Set(`{"name":"wordy"}`)
	id := s.Fill("wordy", 1)[0]
	s.Nack(s.Take("wordy"), `"error":"`+strings.Repeat("too long ", 120)+`"`)
	s.Act("replay", id).OK()
	s.Ack(s.Take("wordy"), `"result":{"z": 1.0}`)
}

func exported(tb testing.TB, db string) string {
	tb.Helper()
	var text bytes.Buffer
	if _, err := backup.Export(tb.Context(), db, &text, quiet); err != nil {
		tb.Fatal(err)
	}
	return text.String()
}

var moment = regexp.MustCompile(`"exported_at":"[^"]*"|,"sha256":"[^"]*"`)

// content is an export without what depends on when it was made.
func content(export string) string { return moment.ReplaceAllString(export, "") }

var sample struct {
	sync.Once
	export string
}

// sampleExport is that of a furnished store.
func sampleExport(t *testing.T) string {
	sample.Do(func() {
		servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
			furnish(s)
			sample.export = exported(s, s.Options.DB)
		})
	})
	return sample.export
}

func imported(tb testing.TB, export string, to backup.Destination) (backup.Report, error) {
	return backup.Import(tb.Context(), strings.NewReader(export), to, quiet)
}
