package pgurl

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// InsufficientPrivilege is the code of an error for a right that the role lacks.
const InsufficientPrivilege = "42501"

// DurableCommit is a statement that has its transaction's commit wait for the disk, and for a synchronous standby if there is one.
// It raises local too: that setting would let a failover lose what was confirmed, and without such a standby it is the same as on.
const DurableCommit = `SELECT set_config('synchronous_commit',
	CASE WHEN setting IN ('off', 'local') THEN 'on' ELSE setting END, true) FROM current_setting('synchronous_commit') AS setting;`

// atLimit matches PostgreSQL's code, and the words of PgBouncer and Supavisor, which have no code of their own for it.
var atLimit = regexp.MustCompile(`(?i)SQLSTATE 53300|no more connections allowed|client connections exceeded|max client(s| connections) reached`)

// IsAtLimit reports whether a connection was refused because there are too many already.
func IsAtLimit(err error) bool { return err != nil && atLimit.MatchString(err.Error()) }

// Advice says how to mend a URL or a role for which the server has refused a connection. For any other error it returns nil.
func Advice(err error) error {
	failed, ok := errors.AsType[*pgconn.ConnectError](err)
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	if !ok || !answered {
		return nil
	}
	if name := refusedParam(refusal, failed.Config.RuntimeParams); name != "" {
		return fmt.Errorf("%s, in the database URL, is no parameter of Reknock's, and the server refuses it as a setting (%s); correct it or remove it",
			name, refusal.Message)
	}
	if refusal.Code == InsufficientPrivilege && refusal.Routine == "CheckMyDatabase" {
		return LacksRights(fmt.Sprintf("GRANT CONNECT ON DATABASE %s TO %s;",
			pgx.Identifier{failed.Config.Database}.Sanitize(), pgx.Identifier{failed.Config.User}.Sanitize()))
	}
	return nil
}

// refusedParam returns the parameter that a refusal is about, or "". PostgreSQL quotes its name, and PgBouncer ends with it.
func refusedParam(refusal *pgconn.PgError, sent map[string]string) string {
	for name := range sent {
		switch refusal.Code {
		case "42704", "42602", "22023", "55P02", "08P01": // unknown, a bad name, a bad value, fixed at the server's start, PgBouncer's
			if strings.Contains(refusal.Message, `"`+name+`"`) || strings.HasSuffix(refusal.Message, "startup parameter: "+name) {
				return name
			}
		}
	}
	return ""
}

// LacksRights is the error for a role that needs some statements run. They come last, so that they are easy to copy.
func LacksRights(statements string) error {
	return fmt.Errorf("its role lacks a right that it needs; have an administrator run: %s", statements)
}
