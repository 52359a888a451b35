package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/store/storetest"
)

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
