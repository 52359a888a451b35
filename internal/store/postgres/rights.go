package postgres

import (
	"github.com/reknock/reknock/internal/base/pgurl"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Each of these queries gives the statements that an administrator must run for the role, or "". $1 is the schema.
// The server writes them, since it knows which names need quotes, and which role is behind a pooler's user.
const (
	selectMissingSchema = `SELECT format('CREATE SCHEMA %I AUTHORIZATION %I;', $1::text, current_user)
		WHERE NOT has_database_privilege(current_database(), 'CREATE')`

	// $2 says whether the role is to write, and $3 whether the schema is blank.
	selectMissingGrants = `
		SELECT concat_ws(' ',
			CASE WHEN NOT has_schema_privilege(n.oid, 'USAGE') THEN format('GRANT USAGE ON SCHEMA %I TO %I;', nspname, current_user) END,
			CASE WHEN $2 AND $3 AND NOT has_schema_privilege(n.oid, 'CREATE') THEN format('GRANT CREATE ON SCHEMA %I TO %I;', nspname, current_user) END,
			CASE WHEN EXISTS (SELECT FROM pg_class c, unnest(on_tables) AS needed
					WHERE relnamespace = n.oid AND CASE WHEN relkind = 'r' THEN NOT has_table_privilege(c.oid, needed) END)
				THEN format('GRANT %s ON ALL TABLES IN SCHEMA %I TO %I;', array_to_string(on_tables, ', '), nspname, current_user) END,
			CASE WHEN EXISTS (SELECT FROM pg_class c
					WHERE relnamespace = n.oid AND CASE WHEN relname = 'ids' THEN NOT has_sequence_privilege(c.oid, on_ids) END)
				THEN format('GRANT %s ON ALL SEQUENCES IN SCHEMA %I TO %I;', CASE WHEN $2 THEN 'ALL' ELSE on_ids END, nspname, current_user) END)
		FROM pg_namespace n, (SELECT
			CASE WHEN $2 THEN ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE'] ELSE ARRAY['SELECT'] END AS on_tables,
			CASE WHEN $2 THEN 'USAGE, UPDATE' ELSE 'SELECT' END AS on_ids) AS rights
		WHERE nspname = $1`

	// The sequence of an identity column goes with its table.
	selectMissingOwnership = `
		SELECT concat_ws(' ',
			CASE WHEN NOT has_schema_privilege(n.oid, 'CREATE') THEN format('GRANT CREATE ON SCHEMA %I TO %I;', nspname, current_user) END,
			(SELECT string_agg(format('ALTER TABLE %I.%I OWNER TO %I;', nspname, relname, current_user), ' ' ORDER BY relname)
				FROM pg_class WHERE relnamespace = n.oid AND (relkind = 'r' OR relname = 'ids') AND NOT pg_has_role(relowner, 'USAGE')))
		FROM pg_namespace n WHERE nspname = $1`
)

// requireRights runs one of those queries. It asks beforehand, because PostgreSQL's own error would name one
// right at most, and for a schema that the role may not use it says that the tables do not exist.
func requireRights(c dialect.Conn, query string, args ...any) error {
	var statements string
	if _, err := dialect.One(c, query, args, &statements); err != nil || statements == "" {
		return err
	}
	return pgurl.LacksRights(statements)
}
