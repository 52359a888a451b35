package dialect

import "time"

// Insertion describes how rows go into a table. Each database has its own way to send many.
type Insertion struct {
	Table, Columns string
	LockOrder      string
	conflict       string
}

// Into returns a plain Insertion. Here and below, columns are separated by commas.
func Into(table, columns string) *Insertion {
	return &Insertion{Table: table, Columns: columns}
}

// RacingOn names a key that other writers may insert at the same time. Rows then go
// in by that key, so that two statements wait for one another without a deadlock.
func (i Insertion) RacingOn(key string) *Insertion {
	i.LockOrder = key
	return &i
}

// OnConflict makes the assignments to a row that has the key already.
func (i Insertion) OnConflict(key, assignments string) *Insertion {
	i.conflict = " ON CONFLICT (" + key + ") DO UPDATE SET " + assignments
	return &i
}

// From returns what follows INSERT in the statement for the rows of source.
func (i Insertion) From(source string) string {
	return "INTO " + i.Table + " (" + i.Columns + ") " + source + i.conflict
}

// Same reports whether two arguments of one type are equal. For bytes it says no, which costs only sending them again.
func Same(a, b any) bool {
	switch a := a.(type) {
	case string, int, int64, bool:
		return a == b
	case *string:
		return *a == *b.(*string)
	case *int:
		return *a == *b.(*int)
	case *int64:
		return *a == *b.(*int64)
	case *bool:
		return *a == *b.(*bool)
	case *time.Time:
		return a.Equal(*b.(*time.Time))
	}
	return false
}
