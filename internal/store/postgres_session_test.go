package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// The bounds of a session.
const mostPrepared, planLife = 300, time.Second

func TestAWriterPreparesABoundedNumberOfStatementsAndNoneThroughAPooler(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		s := open(t, Options{Location: db})
		prepared, err := Write(t.Context(), s, func(tx *Tx) (n int, err error) {
			for i := range 3 * mostPrepared {
				_, queryErr := tx.one(fmt.Sprint("SELECT ", i), nil, &n)
				if err = errors.Join(err, queryErr); n != i {
					t.Errorf("statement %d answered %d", i, n)
				}
			}
			_, countErr := tx.one(`SELECT count(*) FROM pg_prepared_statements`, nil, &n)
			return n, errors.Join(err, countErr)
		})
		must(t, err)
		if pooled := strings.HasSuffix(t.Name(), "pgbouncer"); pooled != (prepared == 0) || prepared > mostPrepared+1 {
			t.Errorf("%d statements are prepared", prepared)
		}
	})
}

func TestMixedRowsMakeFewStatements(t *testing.T) {
	t.Parallel()
	s := open(t, Options{Location: storetest.PostgreSQL.New(t)})
	script(t, s, `CREATE TABLE mixed (id bigint, a bigint, b bigint, c bigint, d bigint, e bigint)`)
	got, err := Write(t.Context(), s, func(tx *Tx) (got [2]int, err error) {
		for bits := range 32 {
			err = errors.Join(err, tx.insert(dialect.Into("mixed", "id, a, b, c, d, e"),
				[]any{0, 0, 0, 0, 0, 0}, []any{1, bits & 1, bits & 2, bits & 4, bits & 8, bits & 16}))
		}
		_, countErr := tx.one(`SELECT count(DISTINCT a + b + c + d + e),
			(SELECT count(*) FROM pg_prepared_statements WHERE statement LIKE 'INSERT INTO mixed%') FROM mixed`, nil, &got[0], &got[1])
		return got, errors.Join(err, countErr)
	})
	if must(t, err); got != [2]int{32, 6} {
		t.Errorf("%d different rows went in by %d statements", got[0], got[1])
	}
}

func TestAWriterForgetsItsPlansOnceTheyAreOld(t *testing.T) {
	db := storetest.PostgreSQL.New(t)
	synctest.Test(t, func(t *testing.T) {
		s := open(t, Options{Location: db, Solo: true})
		// Planning puts the result of an immutable function in its place, so this one tells when the plan was made.
		script(t, s, `CREATE FUNCTION planned() RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN clock_timestamp(); END'`)
		planned := func() string {
			at, err := Write(t.Context(), s, func(tx *Tx) (*string, error) { return first(&tx.View, `SELECT planned()`, nil, dialect.Only[string]) })
			must(t, err)
			return *at
		}
		before, again := planned(), planned()
		time.Sleep(planLife)
		if after := planned(); again != before || after == before {
			t.Errorf("it was planned at %s, %s and %s", before, again, after)
		}
	})
}
