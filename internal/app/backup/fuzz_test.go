package backup

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/reknock/reknock/internal/store"
)

var someHeader = fmt.Sprintf(`{"format":"reknock-export","version":%d,"exported_at":"2030-01-01T00:00:00.000Z","rows":1,"last_id":1}`+"\n", store.Version)

func readAll(text []byte) (lines []byte, rows []store.Row, err error) {
	r := newReader(bytes.NewReader(text))
	h, err := r.header()
	if err == nil {
		err = r.rows(h.Version, func(t *store.Table, row store.Row) error {
			lines, rows = append(appendRow(lines, t, row), '\n'), append(rows, row)
			return nil
		})
	}
	return lines, rows, err
}

func FuzzAnExportIsRefusedOrCanBeWrittenAgain(f *testing.F) {
	for _, row := range []string{
		`{"table":"corrections","row":{"delivery_id":1,"payload":"{\"a\": \"\u00e9\"}"}}`,
		`{"table":"effects","row":{"name":{"base64":"/w=="},"holder":"","inherited":false,"applied":true,"result":""}}`,
		`{"table":"tokens","row":{"name":"a","digest":"b","granted":"{}","created_by":"c","created_at":"2030-01-01T01:00:00+01:00"}}`,
	} {
		f.Add([]byte(someHeader + row + "\r\n" + `{"end":true}`))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		lines, _, err := readAll(text)
		if err != nil {
			if !errors.Is(err, ErrBadExport) {
				t.Fatalf("%v is no refusal", err)
			}
			return
		}
		if again, _, err := readAll([]byte(someHeader + string(lines) + `{"end":true}`)); err != nil || !bytes.Equal(again, lines) {
			t.Fatalf("%s became %s (%v)", lines, again, err)
		}
		whole := bytes.TrimRight(text, " \t\r\n\x1a")
		if _, _, err := readAll(whole[:len(whole)-1]); err == nil {
			t.Fatal("it was taken without its last byte")
		}
	})
}

func FuzzAnyBytesComeThroughAnExport(f *testing.F) {
	f.Add("q key", []byte("{\"a\":\r\n\"\u2028\"}"))
	f.Add("\x00\x1a", []byte("\xff\xed\xa0\x80"))
	effects := store.TableNamed("effects")
	f.Fuzz(func(t *testing.T, name string, result []byte) {
		text := appendRow(nil, effects, store.Row{&name, new(string), new(bool), new(true), &result})
		_, rows, err := readAll([]byte(someHeader + string(text) + "\n" + `{"end":true}`))
		if err != nil || *rows[0][0].(*string) != name || !bytes.Equal(*rows[0][4].(*[]byte), result) {
			t.Fatalf("%s did not come back (%v)", text, err)
		}
	})
}
