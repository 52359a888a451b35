package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/reknock/reknock/internal/store/dialect"
)

const countShards = 16

// Insert sends one statement for all rows, in which most columns have one value.
func (c *transaction) Insert(into *dialect.Insertion, rows [][]any) error {
	args, columns := make([]any, len(rows[0])), make([]string, len(rows[0]))
	for i, array := range c.session().arraysFor(into, rows) {
		form, given := "unnest($%d::%s[])", rows
		if !array {
			form, given = "($%d::%s[])[1]", rows[:1]
		}
		var kind string
		args[i], kind = arrayOf(given, i)
		columns[i] = fmt.Sprintf(form, i+1, kind)
	}
	source := "SELECT * FROM (SELECT " + strings.Join(columns, ", ") + ") AS given (" + into.Columns + ")"
	if into.LockOrder != "" {
		source += " ORDER BY " + into.LockOrder
	}
	c.waiting = append(c.waiting, statement{sql: "INSERT " + into.From(source), args: args})
	return nil
}

var firstParam = regexp.MustCompile(`\$1\b`)

// lateral has the statements of QueryEach, each under the query that it was made of.
var lateral sync.Map

func (c *transaction) QueryEach(values any, sql string, args []any, each func(dialect.Scanner) error) error {
	joined, known := lateral.Load(sql)
	if !known {
		kind := "bigint"
		if _, isText := values.([]string); isText {
			kind = "text"
		}
		joined = "SELECT found.* FROM unnest($1::" + kind + "[]) AS each (given), LATERAL (" + firstParam.ReplaceAllString(sql, "each.given") + ") AS found"
		lateral.Store(sql, joined)
	}
	return c.Query(joined.(string), append([]any{values}, args...), func(scan dialect.Scanner) error {
		if err := each(scan); !errors.Is(err, dialect.ErrEnough) {
			return err
		}
		return nil
	})
}

func (*transaction) OneOf(param string) string { return "= ANY(" + param + ")" }

func (*transaction) AmongRows(query string) string { return "= ANY(ARRAY(" + query + "))" }

func (*transaction) Listed(param string) string {
	return "SELECT unnest(" + param + "::text[]) AS value"
}

// Via rules out sorting for the rest of the transaction. The planner takes the conditions of a partial
// index for independent ones, expects few rows, and would sort tens of thousands to show a hundred.
func (c *transaction) Via(_ string, hasOrder bool) string {
	if hasOrder {
		c.waiting = append(c.waiting, statement{sql: `SET LOCAL enable_sort = off`})
	}
	return ""
}

// JoinByKey has OFFSET keep the planner from flattening the subquery. If it last saw the table
// empty, as retention may leave it, it would otherwise read all of that for each row.
func (*transaction) JoinByKey(table, condition string) string {
	return " CROSS JOIN LATERAL (SELECT * FROM " + table + " WHERE " + condition + " OFFSET 0) AS " + table
}

func (*transaction) LeftJoinByKey(table, condition string) string {
	return " LEFT JOIN LATERAL (SELECT * FROM " + table + " WHERE " + condition + " OFFSET 0) AS " + table + " ON true"
}

func (c *transaction) WithDigests(digests []string) (condition string, args []any, _ error) {
	return "digest " + c.OneOf("$1"), []any{digests}, nil
}

func (c *transaction) Locking(clause string) string {
	if !c.access.Writes() {
		return ""
	}
	return clause
}

func (c *transaction) Lock(names ...string) error {
	return c.advisoryLock("pg_advisory_xact_lock", names)
}

func (c *transaction) LockShared(names ...string) error {
	return c.advisoryLock("pg_advisory_xact_lock_shared", names)
}

func (c *transaction) advisoryLock(function string, names []string) error {
	if !c.access.Writes() || len(names) == 0 {
		return nil
	}
	return c.Exec(`SELECT `+function+`(hashtextextended($1 || name, 0)) FROM unnest($2::text[]) AS name`, "reknock/"+c.db.schema+"/", sorted(names))
}

// LockRows is an upsert that updates no row, and still locks each that it finds.
func (c *transaction) LockRows(table string, names []string) error {
	if !c.access.Writes() || len(names) == 0 {
		return nil
	}
	return c.Exec(`INSERT INTO `+table+` (name) SELECT unnest($1::text[]) ON CONFLICT (name) DO UPDATE SET name = excluded.name WHERE false`, sorted(names))
}

// LockMany adds rows and deletes them again. Whoever adds the same waits until this transaction ends.
func (c *transaction) LockMany(names []string) error {
	if !c.access.Writes() || len(names) == 0 {
		return nil
	}
	if err := c.LockRows("locks", names); err != nil {
		return err
	}
	return c.Exec(`DELETE FROM locks WHERE name = ANY($1)`, names)
}

// TryLockMany waits a moment all the same, since most who hold a lock are about to commit.
func (c *transaction) TryLockMany(names []string) error {
	c.triesLocks = true
	return cmp.Or(c.Exec(`SET LOCAL lock_timeout = '10ms'`), c.LockMany(names), c.Exec(`SET LOCAL lock_timeout TO DEFAULT`))
}

func sorted(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (*transaction) Shard() int { return rand.IntN(countShards) }

func (c *transaction) Reserve(ids []int64) error {
	next := 0
	return c.Query(`SELECT nextval('ids') FROM generate_series(1, $1)`, []any{len(ids)}, func(scan dialect.Scanner) error {
		scan(&ids[next])
		next++
		return nil
	})
}

// Use has nothing to do: a sequence never hands out an id again.
func (*transaction) Use(int64) error { return nil }
