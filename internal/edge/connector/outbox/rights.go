package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/reknock/reknock/internal/base/pgurl"
)

const undefinedTable = "42P01"

// selectMissingRights gives the statements that the role needs run. It looks for the table in the search path as that is
// written, because PostgreSQL passes over a schema that the role may not use, and then says that there is no such table.
const selectMissingRights = `
	SELECT concat_ws(' ',
		CASE WHEN NOT has_schema_privilege(n.oid, 'USAGE')
			THEN format('GRANT USAGE ON SCHEMA %I TO %I;', nspname, current_user) END,
		CASE WHEN NOT (has_any_column_privilege(c.oid, 'SELECT') AND has_any_column_privilege(c.oid, 'UPDATE') AND has_table_privilege(c.oid, 'DELETE'))
			THEN format('GRANT SELECT, UPDATE, DELETE ON %I.%I TO %I;', nspname, relname, current_user) END,
		CASE WHEN row_security_active(c.oid) AND 3 > (
				SELECT count(DISTINCT needed) FROM pg_policy, unnest(polroles) AS role, unnest('{r,w,d}'::"char"[]) AS needed
				WHERE polrelid = c.oid AND polpermissive AND polcmd IN ('*', needed)
				AND CASE WHEN role = 0 THEN true ELSE pg_has_role(role, 'USAGE') END)
			THEN format('CREATE POLICY %I ON %I.%I TO %1$I USING (true);', current_user, nspname, relname) END)
	FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
	WHERE relname = 'reknock_outbox' AND CASE WHEN $1 <> '' THEN nspname = $1 ELSE pg_table_is_visible(c.oid) OR nspname = current_user
		OR nspname = ANY (regexp_split_to_array(translate(current_setting('search_path'), '"', ''), '\s*,\s*')) END
	ORDER BY pg_table_is_visible(c.oid) DESC LIMIT 1`

// checkRights returns nil if the role lacks none, or if there is no table.
func (o *Outbox) checkRights(ctx context.Context) error {
	var statements string
	// In one round trip, since a pooler may part a statement from its preparation outside a transaction.
	err := o.conn.QueryRow(ctx, selectMissingRights, pgx.QueryExecModeExec, o.schema).Scan(&statements)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil
	case statements != "":
		return pgurl.LacksRights(statements)
	}
	return err
}

// explain replaces the database's refusal of the table by what to do about it.
func (o *Outbox) explain(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok || o.conn == nil:
		return err
	case refusal.Code == pgurl.InsufficientPrivilege:
		return cmp.Or(o.checkRights(ctx), err)
	case refusal.Code == undefinedTable:
		return cmp.Or(o.checkRights(ctx),
			fmt.Errorf("there is no table %s; create it with the SQL that 'reknock schema' prints, or name its schema with ?schema=NAME", o.table))
	}
	return err
}
