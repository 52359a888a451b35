package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/reknock/reknock/internal/base/pgurl"
	"github.com/reknock/reknock/internal/store/dialect"
)

var (
	errHungUp   = fmt.Errorf("%w: the connection broke", dialect.ErrUnavailable)
	errBadIndex = fmt.Errorf("%w in an index, so try REINDEX first, which loses nothing", dialect.ErrDamaged)
	errLockBusy = fmt.Errorf("%w: a lock is taken", dialect.ErrUnavailable)
)

// misconfigured is a refusal of the URL or the role. Callers treat it as an outage, and people are told only what to mend.
type misconfigured struct{ error }

func (misconfigured) Unwrap() error { return dialect.ErrUnavailable }

// failure sorts an error by what can be done about it.
func (c *transaction) failure(err error) error {
	kind := dialect.ErrUnavailable
	switch {
	case err == nil:
		return nil
	case c.caller.Err() != nil:
		return c.caller.Err()
	case c.ctx.Err() != nil:
		err = context.Cause(c.ctx)
	case pgconn.Timeout(err), c.pooled == nil:
	case c.pooled.Conn().IsClosed():
		kind = errHungUp
	default:
		kind = kindOf(err)
	}
	if c.triesLocks && errors.Is(kind, errLockBusy) {
		kind = dialect.ErrConflict
	}
	if advice := pgurl.Advice(err); advice != nil {
		return misconfigured{advice}
	}
	// Only the text: a context's error in the chain would read as the caller's own.
	return fmt.Errorf("%w: %s", kind, err.Error())
}

// kindOf sorts an error on a connection that still works, by the codes of Appendix A in PostgreSQL's manual.
func kindOf(err error) error {
	answer, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return dialect.ErrRejected
	}
	switch answer.Code {
	case "40001", "40P01", "23505": // serialisation, deadlock, a race for an id
		return dialect.ErrConflict
	case "55P03":
		return errLockBusy
	case "53100":
		return dialect.ErrFull
	case "XX001":
		return dialect.ErrDamaged
	case "XX002":
		return errBadIndex
	}
	for _, class := range []string{"08", "25006", "53", "57", "58", "XX"} { // connection, read-only, resources, timeout, I/O, internal
		if strings.HasPrefix(answer.Code, class) {
			return dialect.ErrUnavailable
		}
	}
	return dialect.ErrRejected
}
