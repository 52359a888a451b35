package store

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

// Table is one that a copy of a store has. Sessions are left out: one that was ended must not come back.
// So are polls, locks, stalled and deduplication, which are about the present moment, and running and flows, which follow from the rest.
//
// In a copy, a delivery has a column for each field and its history in JSON, as version 1 stored it.
type Table struct {
	Name    string
	Columns []Column
	// Since is the version of the schema that added it.
	Since int

	key    string
	guards []guard
}

// guard is a column with the checksum of some others, by their places.
type guard struct {
	checksum int
	of       []int
}

// guarded has, for each column with a checksum, those that it is of.
var guarded = [][]string{{"checksum", "payload"}, {"metadata_checksum", "headers", "attributes"}}

func (g guard) stored(row Row) *int64 { return row[g.checksum].(*int64) }

func (g guard) actual(row Row) int64 {
	text := slices.Clip(textOf(row[g.of[0]]))
	for _, i := range g.of[1:] {
		text = append(text, textOf(row[i])...)
	}
	return Checksum(text)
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
	tenant:text:2 priority:int:2 progress:json:2 has_result:bool:2 result_error:text:2 replace_key:text:2 rescheduled_at:time:2 own:bool:2
	stack:text:2 corrections:int:2 corrected_by:text:2 by_hand:bool:2 views:int:2 viewer:text:2 hidden_until:time:2`

// Tables is all of them. A column is text unless it says otherwise. One that is json or bytes is empty or holds JSON.
// One that a later version of the schema added ends in the number of that.
var Tables = []*Table{
	table("queues", "name", `name settings:bytes paused:bool managed:bool pushes:bool gone:bool provider deleting:bool:2 pacer:json:2
		dead_letter_queue:text:2 created_at:time:2 changed_at:time:2`),
	table("providers", "name", "name settings:json managed:bool pacer:json"),
	table("tenants", "name, provider", "name provider settings:json paused:bool pacer:json health forget_at:time").since(2),
	table("queue_changes", "name", "name version:int"),
	table("subscriptions", "prefix, queue, pattern", "prefix queue pattern"),
	table("schedules", "name", `name settings:json paused:bool managed:bool next_at:time last_at:time skipped:int last_skipped_at:time problem
		payload:bytes restored_at:time:2 planned_at:time:2 checksum:int:2`),
	table("tokens", "name", "name digest granted:bytes created_by created_at:time expires_at:time:2"),
	table("events", "seq", `seq:int last_id:int id digest topic entity trace named:bool fan_out:json published_at:time attributes:json
		payload:bytes run_at:time:2 headers:json:2 tenant:text:2 checksum:int:2 metadata_checksum:int:2`),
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
		state cause released:int skipped:int canary_passed:bool next_at:time look_at:time tenant:text:2 late:int:2 spread:json:2`),
	table("redrive_counts", "redrive_seq, state, shard", "redrive_seq:int state shard:int n:int"),
	table("selections", "redrive_seq, part", "redrive_seq:int part:int deliveries:json"),
	table("alerts", "queue, rule", "queue rule since:time fired:bool published:bool calm_since:time n:int text seen_at:time:2"),
	table("minutes", "minute, queue", `minute:int queue published:int attempts:int failed:int throttled:int delivered:int recovered:int
		obsolete:int expired:int dead:int longest_wait:int worked_at:int`),
	table("audit", "seq", `seq:int at:time actor action reason result detail queue event_id redrive_id provider token schedule
		delivery_id:int was attempts:int dead_since:time tenant:text:2`),
}

func table(name, key, columns string) *Table {
	t := &Table{Name: name, key: key}
	for column := range strings.FieldsSeq(columns) {
		name, kind, _ := strings.Cut(column, ":")
		kind, version, _ := strings.Cut(kind, ":")
		since, _ := strconv.Atoi(version) // without one it is 0
		t.Columns = append(t.Columns, Column{name, since, kind})
	}
	for _, names := range guarded {
		if places := dialect.Mapped(names, t.index); places[0] >= 0 {
			t.guards = append(t.guards, guard{places[0], places[1:]})
		}
	}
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

// fillChecksums gives one to what has none, as in version 1 or after someone has edited an export. What is empty always has 0.
func (t *Table) fillChecksums(row Row) {
	for _, g := range t.guards {
		if actual := g.actual(row); *g.stored(row) == 0 || actual == 0 {
			*g.stored(row) = actual
		}
	}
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
