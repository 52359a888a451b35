package store

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

// progressEvery is the time between two lines of the log.
const progressEvery = 2 * time.Second

// tableMove takes the rows of an earlier version into today's table, by the way that an import takes. The table has one key.
type tableMove struct {
	View
	table   *Table
	version int
	// reclaim deletes each batch once it is moved, so that the next can use its space.
	reclaim bool
	log     *slog.Logger
}

func (m *tableMove) run() error {
	old := "old_" + m.table.Name
	var total int
	if _, err := m.one(`SELECT count(*) FROM `+old, nil, &total); err != nil {
		return err
	}
	var last []any
	var logged time.Time
	for done, batch := 0, 16; done < total; {
		if time.Since(logged) >= progressEvery {
			m.log.Info("migrating", "table", m.table.Name, "done", done, "rows", total)
			logged = time.Now()
		}
		n, key, err := m.moveBatch(old, last, batch)
		if err != nil {
			return err
		}
		// A database may send all rows that are asked for, so a batch grows only while its rows are small.
		done, last, batch = done+n, []any{key}, min(2*n, loadRows)
	}
	return nil
}

// moveBatch takes up to n rows that follow a key, or with none the first. It returns how many it took, and the last key.
func (m *tableMove) moveBatch(old string, after []any, n int) (taken int, last any, err error) {
	key := m.table.key
	var w where
	if after != nil {
		w.and(key+" > ?", after...)
	}
	to := rowWriter{conn: m.conn}
	from := old + w.String() + " ORDER BY " + key + " LIMIT " + w.param(n)
	err = m.eachRow(m.table, m.version, from, w.args, func(row Row) error {
		if to.keep(m.table, row); to.full() {
			return dialect.ErrEnough
		}
		return nil
	})
	taken = len(to.rows)
	if taken == 0 || err != nil {
		return 0, nil, cmp.Or(err, fmt.Errorf("%w: %s has fewer rows than it counts", ErrDamaged, m.table.Name))
	}
	last = to.rows[taken-1][m.table.index(key)]
	if m.reclaim {
		err = m.conn.Exec(`DELETE FROM `+old+` WHERE `+key+` <= $1`, last)
	}
	return taken, last, cmp.Or(err, to.send())
}
