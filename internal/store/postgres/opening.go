package postgres

import (
	"fmt"
	"slices"

	"github.com/reknock/reknock/internal/base/pgurl"
	"github.com/reknock/reknock/internal/store/dialect"
)

// opening returns the statements that begin a transaction in a session.
type opening func(*session) []string

func fixedOpening(statements ...string) opening { return func(*session) []string { return statements } }

// settings returns the statement that makes them: once for a direct session, and behind a pooler for each transaction.
//
// The idle timeout frees the locks of a node that has frozen or been cut off. The
// planner is kept to index scans, for which every statement is written: live swings
// between empty and huge faster than its statistics can follow.
func settings(schema string, local bool) string {
	return fmt.Sprintf(`SELECT set_config(name, value, %t) FROM (VALUES ('search_path', '"%s"'),
		('statement_timeout', '10s'), ('idle_in_transaction_session_timeout', '5s'), ('client_min_messages', 'warning'),
		('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('enable_hashjoin', 'off'), ('enable_mergejoin', 'off'), ('jit', 'off'),
		('plan_cache_mode', 'force_generic_plan')) AS settings (name, value)`, local, schema)
}

// usualPlanner takes back, for one transaction, what the settings ask of the planner.
const usualPlanner = `SELECT set_config(name, NULL, true)
	FROM unnest(ARRAY['enable_seqscan', 'enable_bitmapscan', 'enable_hashjoin', 'enable_mergejoin', 'plan_cache_mode']) AS name`

// openingFor locks the table reknock before the transaction takes a snapshot or any other lock. That
// is the gate which lets a write run alone, and lets a migration wait for everyone.
func (db *DB) openingFor(a dialect.Access) opening {
	// The statements of a usual write have one good plan, whatever their arguments. Those of a search do not.
	const planEach = `SET LOCAL plan_cache_mode = auto`
	isolation, gate, more := "REPEATABLE READ READ ONLY", "ACCESS SHARE", []string{planEach}
	switch a {
	case dialect.Writing:
		isolation, gate, more = "READ COMMITTED", "ROW SHARE", []string{pgurl.DurableCommit}
	case dialect.WritingAlone:
		isolation, gate, more = "READ COMMITTED", "EXCLUSIVE", []string{planEach, pgurl.DurableCommit}
	default:
	}
	begin, lock := `BEGIN ISOLATION LEVEL `+isolation, `LOCK TABLE "`+db.schema+`".reknock IN `+gate+` MODE`
	return func(s *session) []string {
		if s.direct {
			return slices.Concat([]string{begin, lock}, more)
		}
		return slices.Concat([]string{begin, `SET LOCAL statement_timeout = '10s'`, lock, settings(db.schema, true)}, more)
	}
}
