package store

import (
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// postgresValues copies arguments, since what they point to may change before they are sent.
func postgresValues(args []any) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		switch a := arg.(type) {
		case string, *string:
			values[i] = postgresText(valueOf[string](a))
		case int, *int:
			values[i] = valueOf[int](a)
		case int64, *int64:
			values[i] = valueOf[int64](a)
		case bool, *bool:
			values[i] = valueOf[bool](a)
		case []byte, *[]byte:
			values[i] = valueOf[[]byte](a)
		case time.Time, *time.Time:
			values[i] = postgresTime(valueOf[time.Time](a))
		case []int64:
			values[i] = append([]int64{}, a...)
		case []string:
			values[i] = mapped(a, postgresText)
		default:
			panic(fmt.Sprintf("store: cannot bind a %T", arg))
		}
	}
	return values
}

// postgresColumn returns the ith argument of each row as an array, and the type of its elements.
func postgresColumn(rows [][]any, i int) (array any, kind string) {
	switch rows[0][i].(type) {
	case string, *string:
		return column[string](rows, i), "text"
	case int, *int:
		return mapped(column[int](rows, i), func(n int) int64 { return int64(n) }), "bigint"
	case int64, *int64:
		return column[int64](rows, i), "bigint"
	case bool, *bool:
		return column[bool](rows, i), "boolean"
	case []byte, *[]byte:
		return column[[]byte](rows, i), "bytea"
	case time.Time, *time.Time:
		return pgtype.FlatArray[pgtype.Timestamptz](mapped(column[time.Time](rows, i), postgresTime)), "timestamptz"
	}
	panic(fmt.Sprintf("store: cannot bind a %T", rows[0][i]))
}

func column[T any](rows [][]any, i int) []T {
	return mapped(rows, func(row []any) T { return valueOf[T](row[i]) })
}

func valueOf[T any](arg any) T {
	if pointer, ok := arg.(*T); ok {
		return *pointer
	}
	return arg.(T)
}

// postgresText replaces what PostgreSQL would refuse. Text is cleaned before it is stored,
// so only a search can hold such bytes, and the control character keeps it from matching.
func postgresText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\x01"), "\x00", "\x01")
}

func postgresTime(t time.Time) pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: t.Truncate(time.Millisecond), Valid: !t.IsZero()}
}

// postgresTargets lets a NULL be scanned into a time.
func postgresTargets(dest []any) []any {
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
