package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/reknock/reknock/internal/base/pgurl"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store/dialect"
)

const oldestVersion = 14

// takeGate waits only briefly, since every other node waits behind it.
const takeGate = `SET LOCAL lock_timeout = '1s'; LOCK TABLE reknock IN ACCESS EXCLUSIVE MODE; SET LOCAL lock_timeout = 0;`

func (db *DB) setUp(ctx context.Context, o dialect.Options) error {
	for {
		if err := db.trySetUp(ctx, o); !errors.Is(err, errLockBusy) {
			return err
		}
		o.Log.Warn("the migration waits for a long transaction on Reknock's tables, such as a pg_dump")
		wake.Rest(ctx, 2*time.Second)
	}
}

// trySetUp checks the server and migrates the schema, in one transaction. Of nodes that
// start together one does the work, and the others wait and then find none to do.
func (db *DB) trySetUp(ctx context.Context, o dialect.Options) error {
	c, err := db.open(ctx, dialect.WritingAlone, fixedOpening(`BEGIN ISOLATION LEVEL READ COMMITTED`, `SET LOCAL statement_timeout = 0`, `SET LOCAL lock_timeout = 0`,
		`SET LOCAL idle_in_transaction_session_timeout = '5s'`, `SET LOCAL search_path = "`+db.schema+`"`, usualPlanner, pgurl.DurableCommit))
	if err != nil {
		return err
	}
	defer c.Rollback()
	if o.AsFound {
		_, blank, err := db.inspectSchema(c, dialect.Reading)
		if err != nil {
			return err
		}
		return dialect.CheckReadable(c, blank, o.Schema)
	}
	if err := checkServer(c, o.Log); err != nil {
		return err
	}
	if err := db.pool.fitLimits(c); err != nil {
		return err
	}
	if err := c.Script(`SELECT pg_advisory_xact_lock(hashtextextended('reknock/` + db.schema + `', 0))`); err != nil {
		return err
	}
	blank, err := db.claimSchema(c)
	if err != nil {
		return err
	}
	if behind, err := o.Schema.Behind(c, blank); !behind || err != nil {
		return err
	}
	if !blank {
		if err := requireRights(c, selectMissingOwnership, db.schema); err != nil {
			return fmt.Errorf("only the owner of its tables can migrate it, so %w", err)
		}
		if err := c.Script(takeGate); err != nil {
			return err
		}
	}
	if err := o.Schema.Migrate(c, blank); err != nil {
		return err
	}
	return c.Commit()
}

func checkServer(c dialect.Conn, log *slog.Logger) error {
	var major int
	var encoding, fsync string
	_, err := dialect.One(c, `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),
		current_setting('fsync')`, nil, &major, &encoding, &fsync)
	switch {
	case err != nil:
		return err
	case major < oldestVersion:
		return fmt.Errorf("it is PostgreSQL %d, and Reknock needs %d or later", major, oldestVersion)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fmt.Errorf("its encoding is %s, which cannot hold all text; use a database created with ENCODING 'UTF8'", encoding)
	}
	if fsync == "off" {
		log.Warn("PostgreSQL has fsync off, so a crash can lose events that were accepted; turn it on")
	}
	return nil
}

// claimSchema creates the schema if need be.
func (db *DB) claimSchema(c dialect.Conn) (blank bool, err error) {
	exists, blank, err := db.inspectSchema(c, dialect.Writing)
	if err != nil || exists { // even IF NOT EXISTS would need a right that a schema's owner may lack
		return blank, err
	}
	if err := requireRights(c, selectMissingSchema, db.schema); err != nil {
		return false, err
	}
	return true, c.Script(`CREATE SCHEMA "` + db.schema + `"`)
}

// inspectSchema refuses one with another program's tables, and one to which the role does not have this access.
func (db *DB) inspectSchema(c dialect.Conn, a dialect.Access) (exists, blank bool, err error) {
	var relations, ours int
	exists, err = dialect.One(c, `SELECT count(c.oid), count(*) FILTER (WHERE relname = 'reknock')
		FROM pg_namespace n LEFT JOIN pg_class c ON relnamespace = n.oid WHERE nspname = $1 GROUP BY n.oid`,
		[]any{db.schema}, &relations, &ours)
	if err == nil && relations > 0 && ours == 0 {
		err = fmt.Errorf("%w; give Reknock a schema of its own, with ?schema=NAME in the URL", dialect.ErrForeign)
	}
	if err == nil {
		err = requireRights(c, selectMissingGrants, db.schema, a.Writes(), relations == 0)
	}
	return exists, relations == 0, err
}
