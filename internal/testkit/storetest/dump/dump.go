// Package dump turns a database into SQL and back. It does so without package store, and so owes nothing to today's migrations.
package dump

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/reknock/reknock/internal/testkit/sandbox"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// SQL is a whole database.
type SQL struct{ Schema, Rows string }

// dumpedSchema stands for the name that a schema of PostgreSQL had.
const dumpedSchema = "dumped_schema"

// Of reads a database of the kind SQLite or PostgreSQL.
func Of(tb testing.TB, location string) SQL {
	tb.Helper()
	if url, schema, isPostgres := strings.Cut(location, "&schema="); isPostgres {
		return SQL{pgDump(tb, url, schema, "--schema-only"), pgDump(tb, url, schema, "--data-only")}
	}
	var dump SQL
	withSQLite(tb, location, func(db *sqlite3.Conn) (err error) {
		var rowsErr error
		dump.Schema, err = lines(db, `SELECT 'PRAGMA application_id = ' || application_id || ';' FROM pragma_application_id
			UNION ALL SELECT * FROM (SELECT sql || ';' FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY type <> 'table', name)`)
		dump.Rows, rowsErr = sqliteRows(db)
		return errors.Join(err, rowsErr)
	})
	return dump
}

// Load runs the SQL of a dump in an empty database of its kind.
func Load(tb testing.TB, location, sql string) {
	tb.Helper()
	if _, schema, isPostgres := strings.Cut(location, "&schema="); isPostgres {
		storetest.Exec(tb, location, strings.ReplaceAll(sql, dumpedSchema, schema))
		return
	}
	withSQLite(tb, location, func(db *sqlite3.Conn) error { return db.Exec("BEGIN;" + sql + "COMMIT;") })
}

// noise is comments, blank lines, and settings that other versions of PostgreSQL may not know.
var noise = regexp.MustCompile(`(?m)^(--.*|SET .*|SELECT pg_catalog.set_config.*|\\.*|)\n`)

func pgDump(tb testing.TB, url, schema, part string) string {
	tb.Helper()
	program := sandbox.Beside(sandbox.Initdb.OrSkip(tb), "pg_dump")
	sql, err := exec.Command(program, "--no-owner", "--inserts", part, "--schema", schema, url).CombinedOutput()
	if err != nil {
		tb.Fatalf("%v: %s", err, sql)
	}
	return strings.ReplaceAll(noise.ReplaceAllString(string(sql), ""), schema, dumpedSchema)
}

func withSQLite(tb testing.TB, path string, fn func(*sqlite3.Conn) error) {
	tb.Helper()
	db, err := sqlite3.Open(path)
	if err == nil {
		err = errors.Join(fn(db), db.Close())
	}
	if err != nil {
		tb.Fatal(err)
	}
}

func sqliteRows(db *sqlite3.Conn) (rows string, _ error) {
	tables, err := lines(db, `SELECT t.name || ' ' || (SELECT group_concat('quote(' || name || ')', ' || '', '' || ') FROM pragma_table_info(t.name))
		FROM sqlite_schema t WHERE type = 'table' ORDER BY name`)
	for line := range strings.Lines(tables) {
		table, values, _ := strings.Cut(line, " ")
		more, rowsErr := lines(db, fmt.Sprintf(`SELECT 'INSERT INTO %s VALUES (' || %s || ');' FROM %[1]s`, table, values))
		rows, err = rows+more, errors.Join(err, rowsErr)
	}
	return rows, err
}

func lines(db *sqlite3.Conn, query string) (text string, _ error) {
	statement, _, err := db.Prepare(query)
	if err != nil {
		return "", err
	}
	for statement.Step() {
		text += statement.ColumnText(0) + "\n"
	}
	return text, statement.Close()
}
