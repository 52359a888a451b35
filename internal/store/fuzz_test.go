package store

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/reknock/reknock/internal/testkit/storetest"
)

func FuzzACursorResumesItsOwnListOnly(f *testing.F) {
	f.Add("sms", "queues")
	f.Add("\"\x00é", "tokens")
	f.Fuzz(func(t *testing.T, name, list string) {
		if !utf8.ValidString(name) { // no stored name is
			return
		}
		itself := func(name *string) string { return *name }
		first, err := byName("queues", itself).cut([]string{name, "next"}, Page{Limit: 1}, nil)
		must(t, err)
		var w where
		err = byName(list, itself).resume(&w, Page{Cursor: first.Next})
		if list == "queues" && (err != nil || !slices.Equal(w.args, []any{name})) || list != "queues" && !errors.Is(err, ErrBadCursor) {
			t.Errorf("the cursor after %q resumes %q at %q, %v", name, list, w.args, err)
		}
	})
}

func FuzzAMadeUpCursorNeverFailsOnSQLite(f *testing.F)     { fuzzCursors(f, storetest.SQLite) }
func FuzzAMadeUpCursorNeverFailsOnPostgreSQL(f *testing.F) { fuzzCursors(f, storetest.PostgreSQL) }

// fuzzCursors wants a page or ErrBadCursor. Any other error would be a client's way to cause a 500.
func fuzzCursors(f *testing.F, kind storetest.Kind) {
	for _, seed := range []string{
		"", "null", `{"l":"deliveries","i":-1}`, `{"l":"queues","n":"\u0000"}`, `{"l":"alerts","n":"q","m":"r"}`, `{"l":"dead","t":1900000000000,"i":7}`,
		`{"l":"dead","t":-9000000000000000}`, `{"l":"dead","t":9223372036854775807}`, `{"l":"dead","t":-62135596800000}`,
	} {
		f.Add([]byte(seed))
	}
	s, err := Open(f.Context(), Options{Location: kind.New(f)})
	if err != nil {
		f.Fatal(err)
	}
	defer s.Close()
	f.Fuzz(func(t *testing.T, content []byte) {
		p := Page{Cursor: base64.RawURLEncoding.EncodeToString(content)}
		_, err := Read(t.Context(), s, func(v *View) (any, error) {
			return nil, cmp.Or(
				fault(v.Find(Filter{}, p)), fault(v.FindDead(Filter{Queues: []string{"q"}}, p, false)), fault(v.DeadGroups(Filter{Queues: []string{"q"}}, p)),
				fault(v.Queues(QueueFilter{}, p)), fault(v.Firing(nil, p)), fault(v.AuditTrail(AuditFilter{}, p)),
			)
		})
		if err != nil {
			t.Errorf("%q: %v", content, err)
		}
	})
}

func fault[T any](page Listing[T], err error) error {
	if err == nil || errors.Is(err, ErrBadCursor) {
		return nil
	}
	return fmt.Errorf("%T: %w", page, err)
}
