package postgres

import (
	"math"

	"github.com/reknock/reknock/internal/store/dialect"
)

func (c *transaction) LastID() (last int64, err error) {
	_, err = dialect.One(c, `SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM ids`, nil, &last)
	return last, err
}

func (c *transaction) SetLastID(last int64) error {
	return c.Exec(`SELECT setval('ids', greatest($1::bigint, 1), $1 > 0)`, last)
}

func (c *transaction) EndLoad(int64) error {
	return c.Exec(`SELECT setval(pg_get_serial_sequence('lines', 'position'), (SELECT max(position) FROM lines)),
		setval(pg_get_serial_sequence('audit', 'seq'), (SELECT max(seq) FROM audit))`)
}

func (c *transaction) LiftLimits() error {
	c.timeout = math.MaxInt64
	return c.Script(`SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;
		SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = on`)
}

// Damage leaves that to pg_amcheck, which needs an extension and a superuser.
func (*transaction) Damage() ([]string, error) { return nil, nil }
