package postgres

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/reknock/reknock/internal/store/dialect"
)

// values copies arguments, since what they point to may change before they are sent.
func values(args []any) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		switch a := arg.(type) {
		case string, *string:
			values[i] = validText(valueOf[string](a))
		case int, *int:
			values[i] = valueOf[int](a)
		case int64, *int64:
			values[i] = valueOf[int64](a)
		case bool, *bool:
			values[i] = valueOf[bool](a)
		case []byte, *[]byte:
			values[i] = valueOf[[]byte](a)
		case time.Time, *time.Time:
			values[i] = timestamp(valueOf[time.Time](a))
		case []int64:
			values[i] = append([]int64{}, a...)
		case []string:
			values[i] = dialect.Mapped(a, validText)
		default:
			panic(fmt.Sprintf("store: cannot bind a %T", arg))
		}
	}
	return values
}

// arrayOf returns the ith argument of each row as an array, and the type of its elements.
func arrayOf(rows [][]any, i int) (array any, kind string) {
	switch rows[0][i].(type) {
	case string, *string:
		return column[string](rows, i), "text"
	case int, *int:
		return dialect.Mapped(column[int](rows, i), func(n int) int64 { return int64(n) }), "bigint"
	case int64, *int64:
		return column[int64](rows, i), "bigint"
	case bool, *bool:
		return column[bool](rows, i), "boolean"
	case []byte, *[]byte:
		return column[[]byte](rows, i), "bytea"
	case time.Time, *time.Time:
		return pgtype.FlatArray[pgtype.Timestamptz](dialect.Mapped(column[time.Time](rows, i), timestamp)), "timestamptz"
	}
	panic(fmt.Sprintf("store: cannot bind a %T", rows[0][i]))
}

func column[T any](rows [][]any, i int) []T {
	return dialect.Mapped(rows, func(row []any) T { return valueOf[T](row[i]) })
}

func valueOf[T any](arg any) T {
	if pointer, ok := arg.(*T); ok {
		return *pointer
	}
	return arg.(T)
}

// validText replaces what PostgreSQL would refuse. Text is cleaned before it is stored,
// so only a search can hold such bytes, and the control character keeps it from matching.
func validText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\x01"), "\x00", "\x01")
}

func timestamp(t time.Time) pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: t.Truncate(time.Millisecond), Valid: !t.IsZero()}
}

// targets lets a NULL be scanned into a time.
func targets(dest []any) []any {
	dest = slices.Clone(dest)
	for i, d := range dest {
		if t, ok := d.(*time.Time); ok {
			dest[i] = (*optionalTime)(t)
		}
	}
	return dest
}

type optionalTime time.Time

// ScanTimestamptz implements pgtype.TimestamptzScanner.
func (t *optionalTime) ScanTimestamptz(value pgtype.Timestamptz) error {
	if *t = (optionalTime{}); value.Valid {
		*t = optionalTime(time.UnixMilli(value.Time.UnixMilli()))
	}
	return nil
}
