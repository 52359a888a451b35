package sqlite

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/ncruces/go-sqlite3"
)

func bind(s *sqlite3.Stmt, i int, arg any) error {
	switch a := arg.(type) {
	case string:
		return s.BindText(i, a)
	case *string:
		return s.BindText(i, *a)
	case int:
		return s.BindInt(i, a)
	case *int:
		return s.BindInt(i, *a)
	case int64:
		return s.BindInt64(i, a)
	case *int64:
		return s.BindInt64(i, *a)
	case bool:
		return s.BindBool(i, a)
	case *bool:
		return s.BindBool(i, *a)
	case []byte:
		return s.BindBlob(i, a)
	case *[]byte:
		return s.BindBlob(i, *a)
	case time.Time:
		return bindTime(s, i, a)
	case *time.Time:
		return bindTime(s, i, *a)
	case []int64, []string:
		list, err := json.Marshal(a, jsontext.AllowInvalidUTF8(true))
		return errors.Join(err, s.BindRawText(i, list))
	}
	panic(fmt.Sprintf("store: cannot bind a %T", arg))
}

func bindTime(s *sqlite3.Stmt, i int, t time.Time) error {
	if t.IsZero() {
		return s.BindNull(i)
	}
	return s.BindInt64(i, t.UnixMilli())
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
