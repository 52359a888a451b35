package storetest

import (
	"context"
	"database/sql"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/reknock/reknock/client"
)

// App is a user's own PostgreSQL, with the tables of client.Schema.
type App struct {
	*sql.DB
	// URL is for the source, and goes through PgBouncer if that was asked for.
	URL string

	tb     testing.TB
	config *pgx.ConnConfig
}

// NewApp returns one in a new schema. kind is PostgreSQL or PgBouncer.
func NewApp(tb testing.TB, kind Kind) *App {
	tb.Helper()
	a := &App{URL: kind.New(tb), tb: tb}
	location, err := url.Parse(a.URL)
	a.check(err)
	schema := location.Query().Get("schema")
	a.config, err = pgx.ParseConfig(sharedPostgres(tb).URL() + "&search_path=" + schema)
	a.check(err)
	a.DB = stdlib.OpenDB(*a.config)
	tb.Cleanup(func() { a.Close() })
	a.Run("CREATE SCHEMA " + schema + ";" + client.Schema)
	return a
}

// Run runs a statement that must succeed.
func (a *App) Run(statement string, args ...any) {
	a.tb.Helper()
	_, err := a.Exec(statement, args...)
	a.check(err)
}

// Value returns what a query selects, as text.
func (a *App) Value(query string) (value string) {
	a.tb.Helper()
	a.check(a.QueryRow(query).Scan(&value))
	return value
}

// Tx begins a transaction of database/sql.
func (a *App) Tx() *sql.Tx {
	a.tb.Helper()
	tx, err := a.BeginTx(a.tb.Context(), nil)
	a.check(err)
	return tx
}

// PgxTx begins one of pgx.
func (a *App) PgxTx() pgx.Tx {
	a.tb.Helper()
	conn, err := pgx.ConnectConfig(a.tb.Context(), a.config)
	a.check(err)
	a.tb.Cleanup(func() { conn.Close(context.Background()) })
	tx, err := conn.Begin(a.tb.Context())
	a.check(err)
	return tx
}

func (a *App) check(err error) {
	a.tb.Helper()
	if err != nil {
		a.tb.Fatal(err)
	}
}
