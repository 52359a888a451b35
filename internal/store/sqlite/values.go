package sqlite

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/ncruces/go-sqlite3"
)

// statement is a prepared one. The rows of an insert and the arguments of a query are much like
// those of its last run, so it remembers what is bound, and binds only what differs.
type statement struct {
	*sqlite3.Stmt
	bound []binding // by the number of the parameter
}

// binding is zero for a value that is not worth comparing.
type binding struct {
	kind   sqlite3.Datatype
	number int64
	text   string
}

func (s *statement) bind(i int, arg any) error {
	switch a := arg.(type) {
	case string:
		return s.bindText(i, a)
	case *string:
		return s.bindText(i, *a)
	case int:
		return s.bindNumber(i, int64(a))
	case *int:
		return s.bindNumber(i, int64(*a))
	case int64:
		return s.bindNumber(i, a)
	case *int64:
		return s.bindNumber(i, *a)
	case bool:
		return s.bindBool(i, a)
	case *bool:
		return s.bindBool(i, *a)
	case time.Time:
		return s.bindTime(i, a)
	case *time.Time:
		return s.bindTime(i, *a)
	}
	return s.note(i, binding{}, s.bindBytes(i, arg))
}

func (s *statement) bindBytes(i int, arg any) error {
	switch a := arg.(type) {
	case []byte:
		return s.BindBlob(i, a)
	case *[]byte:
		return s.BindBlob(i, *a)
	case []int64, []string:
		list, err := json.Marshal(a, jsontext.AllowInvalidUTF8(true))
		return errors.Join(err, s.BindRawText(i, list))
	}
	panic(fmt.Sprintf("store: cannot bind a %T", arg))
}

func (s *statement) bindText(i int, text string) error {
	if b := s.bound[i]; b.kind == sqlite3.TEXT && b.text == text {
		return nil
	}
	return s.note(i, binding{kind: sqlite3.TEXT, text: text}, s.BindText(i, text))
}

func (s *statement) bindNumber(i int, n int64) error {
	if b := s.bound[i]; b.kind == sqlite3.INTEGER && b.number == n {
		return nil
	}
	return s.note(i, binding{kind: sqlite3.INTEGER, number: n}, s.BindInt64(i, n))
}

func (s *statement) bindBool(i int, b bool) error {
	if b {
		return s.bindNumber(i, 1)
	}
	return s.bindNumber(i, 0)
}

func (s *statement) bindTime(i int, t time.Time) error {
	if !t.IsZero() {
		return s.bindNumber(i, t.UnixMilli())
	} else if s.bound[i].kind == sqlite3.NULL {
		return nil
	}
	return s.note(i, binding{kind: sqlite3.NULL}, s.BindNull(i))
}

// note takes the result of binding b, and passes it on.
func (s *statement) note(i int, b binding, err error) error {
	if s.bound[i] = b; err != nil {
		s.bound[i] = binding{}
	}
	return err
}

func scanColumn(s *sqlite3.Stmt, i int, dest any) {
	switch d := dest.(type) {
	case *string:
		*d = s.ColumnText(i)
	case *int:
		*d = s.ColumnInt(i)
	case *int64:
		*d = s.ColumnInt64(i)
	case *bool:
		*d = s.ColumnBool(i)
	case *[]byte:
		*d = s.ColumnBlob(i, nil)
	case *time.Time:
		if s.ColumnType(i) == sqlite3.NULL {
			*d = time.Time{}
		} else {
			*d = time.UnixMilli(s.ColumnInt64(i))
		}
	default:
		panic(fmt.Sprintf("store: cannot scan into a %T", dest))
	}
}
