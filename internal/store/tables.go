package store

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

// Table is one that a copy of a store has. Sessions are left out: one that was ended must not come back.
// So are polls, locks and stalled, which are about the present moment, and running, which follows from the counts.
//
// In a copy, a delivery has a column for each field and its history in JSON, as version 1 stored it.
type Table struct {
	Name    string
	Columns []Column
	// Since is the version of the schema that added it.
	Since int

	key               string
	payload, checksum int // their places, or -1
}

// Column is one of a Table.
type Column struct {
	Name string
	// Since is the version of the schema that added it. Rows from before then have its zero value.
	Since int

	kind string
}

// Row has a pointer for each column: to a string, a []byte, an int64, a bool or a time.Time.
type Row []any

const tableOfDeliveries = `id:int queue event_seq:int event_id entity first_seen_at:time state attempts:int redrives:int budget_since:time
	spent:int throttles:int class error maybe_sent:bool reason noted fenced:bool first_attempt_at:time due_at:time lease_until:time
	deadline:time finished_at:time request_id redrive_seq:int corrected:bool rekeys:int erased:bool auto_redrives:int yields:bool
	error_digest:int order_key blocked:bool holds_key:bool debounce_key series_from:time superseded_by history:json restored:bool:2
	tenant:text:2 priority:int:2 progress:json:2`

// Tables is all of them. A column is text unless it says otherwise. One that is json or bytes is empty or holds JSON.
// One that a later version of the schema added ends in the number of that.
var Tables = []*Table{
	table("queues", "name", "name settings:bytes paused:bool managed:bool pushes:bool gone:bool provider deleting:bool:2"),
	table("providers", "name", "name settings:json managed:bool pacer:json"),
	table("queue_changes", "name", "name version:int"),
	table("subscriptions", "prefix, queue, pattern", "prefix queue pattern"),
	table("schedules", "name", `name settings:json paused:bool managed:bool next_at:time last_at:time skipped:int last_skipped_at:time problem
		payload:bytes restored_at:time:2 planned_at:time:2 checksum:int:2`),
	table("tokens", "name", "name digest granted:bytes created_by created_at:time"),
	table("events", "seq", `seq:int last_id:int id digest topic entity trace named:bool fan_out:json published_at:time attributes:json
		payload:bytes run_at:time:2 headers:json:2 tenant:text:2 checksum:int:2`),
	table("corrections", "delivery_id", "delivery_id:int payload:bytes checksum:int:2"),
	table("results", "delivery_id", "delivery_id:int payload:bytes checksum:int").since(2),
	table("live", "id", tableOfDeliveries),
	table("finished", "id", tableOfDeliveries),
	table("details", "delivery_id, attempt", "delivery_id:int attempt:int error reply reason parent_span span").since(2),
	table("lines", "position", "position:int line delivery_id:int"),
	table("effects", "name", "name holder inherited:bool applied:bool result:bytes"),
	table("effect_uses", "delivery_id, name, receipt", "delivery_id:int name receipt"),
	table("counts", "queue, state, shard", "queue state shard:int n:int"),
	table("redrives", "seq", `seq:int id queue automatic:bool reason description:bytes controls:bytes selected:int actor started_at:time
		state cause released:int skipped:int canary_passed:bool next_at:time look_at:time`),
	table("redrive_counts", "redrive_seq, state, shard", "redrive_seq:int state shard:int n:int"),
	table("selections", "redrive_seq, part", "redrive_seq:int part:int deliveries:json"),
	table("alerts", "queue, rule", "queue rule since:time fired:bool published:bool calm_since:time n:int text"),
	table("minutes", "minute, queue", `minute:int queue published:int attempts:int failed:int throttled:int delivered:int recovered:int
		obsolete:int expired:int dead:int longest_wait:int worked_at:int`),
	table("audit", "seq", `seq:int at:time actor action reason result detail queue event_id redrive_id provider token schedule
		delivery_id:int was attempts:int dead_since:time`),
}

func table(name, key, columns string) *Table {
	t := &Table{Name: name, key: key}
	for column := range strings.FieldsSeq(columns) {
		name, kind, _ := strings.Cut(column, ":")
		kind, version, _ := strings.Cut(kind, ":")
		since, _ := strconv.Atoi(version) // without one it is 0
		t.Columns = append(t.Columns, Column{name, since, kind})
	}
	t.payload, t.checksum = t.index("payload"), t.index("checksum")
	return t
}

func (t *Table) since(version int) *Table {
	t.Since = version
	return t
}

// index returns the place of a column, or -1.
func (t *Table) index(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

// fillChecksum gives one to a payload that has none, as in version 1 or after someone has edited an export. An empty one always has 0.
func (t *Table) fillChecksum(row Row) {
	if t.checksum < 0 {
		return
	}
	checksum, payload := row[t.checksum].(*int64), *row[t.payload].(*[]byte)
	if *checksum == 0 || len(payload) == 0 {
		*checksum = Checksum(payload)
	}
}

func (t *Table) columns() string {
	return strings.Join(dialect.Mapped(t.Columns, func(c Column) string { return c.Name }), ", ")
}

// zeroes has the zero value of each kind of column that has been added, in the SQL of both dialects.
var zeroes = map[string]string{"bool": "false", "int": "CAST(0 AS bigint)", "text": "''", "json": "''", "time": "CAST(NULL AS timestamptz)"}

// columnsAsOf returns what to select in a store of that version, so as to get all of today's columns.
func (t *Table) columnsAsOf(version int) string {
	return strings.Join(dialect.Mapped(t.Columns, func(c Column) string {
		if c.Since > version {
			return zeroes[c.kind]
		}
		return c.Name
	}), ", ")
}

// TableNamed returns one of Tables, or nil.
func TableNamed(name string) *Table {
	if i := slices.IndexFunc(Tables, func(t *Table) bool { return t.Name == name }); i >= 0 {
		return Tables[i]
	}
	return nil
}

// NewRow returns one of zero values.
func (t *Table) NewRow() Row {
	return dialect.Mapped(t.Columns, func(c Column) any {
		switch c.kind {
		case "int":
			return new(int64)
		case "bool":
			return new(bool)
		case "time":
			return new(time.Time)
		case "bytes":
			return new([]byte)
		}
		return new(string)
	})
}

// textOf returns the value of a string or of bytes, and nil for any other.
func textOf(value any) []byte {
	switch v := value.(type) {
	case *string:
		return []byte(*v)
	case *[]byte:
		return *v
	}
	return nil
}
