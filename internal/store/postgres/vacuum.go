package postgres

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

// vacuumWatch follows the oldest transaction. Vacuum can remove no row that has died since that
// began, and claims slow down as they step over more and more of them.
type vacuumWatch struct {
	held atomic.Int64 // a time.Duration

	oldest holder
	since  time.Time
	warned bool
}

type holder struct{ name, xid string }

// selectOldest has the writers of all databases, since every snapshot in this one reaches back to
// them. For the same reason a writer goes before the readers that are as old. It reads no query text.
const selectOldest = `
	SELECT name, xid, began FROM (
		SELECT format('pid %s, user %s, application %L', pid, usename, application_name) AS name,
			coalesce(backend_xid, backend_xmin)::text AS xid, xact_start AS began, age(backend_xid) AS writing,
			CASE WHEN datname = current_database() THEN age(backend_xmin) END AS reading
		FROM pg_stat_activity
		WHERE usename IS NOT NULL AND pid <> pg_backend_pid() AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
		UNION ALL
		SELECT format('prepared transaction %L', gid), transaction::text, prepared, age(transaction), NULL FROM pg_prepared_xacts
	) AS open
	WHERE coalesce(writing, reading) IS NOT NULL
	ORDER BY greatest(writing, reading) DESC, writing DESC NULLS LAST, began NULLS FIRST LIMIT 1`

func (w *vacuumWatch) look(c dialect.Conn, log *slog.Logger, patience time.Duration) error {
	var oldest holder
	var began time.Time
	if _, err := dialect.One(c, selectOldest, nil, &oldest.name, &oldest.xid, &began); err != nil {
		return err
	}
	if oldest != w.oldest || oldest.name == "" {
		if w.warned {
			log.Warn("the transaction that held back vacuum has ended", "transaction", w.oldest.name)
		}
		// PostgreSQL hides when another user's transaction began, so that counts from when it was first seen.
		w.oldest, w.since, w.warned = oldest, cmp.Or(began, c.Now()), false
	}
	held := c.Now().Sub(w.since)
	if w.held.Store(int64(max(held, 0))); held >= patience && !w.warned {
		w.warned = true
		log.Warn("a long transaction holds back vacuum, and claims will slow down until it ends", "transaction", oldest.name, "open_for", held.Round(time.Second).String())
	}
	return nil
}
