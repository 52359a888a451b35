package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultSchema  = "reknock"
	connectTimeout = 5 * time.Second
)

// schemaForm needs no quoting in psql, and leaves PostgreSQL nothing to cut off.
var schemaForm = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

// errBadURL quotes nothing: in a URL that cannot be read, any part may be the password.
var errBadURL = errors.New("cannot read the database URL; it looks like postgres://user:password@host:5432/database, " +
	"with any special character in the password percent-encoded")

func parsePostgres(url string) (*postgresDB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		if _, cause, ok := strings.Cut(err.Error(), "failed to configure TLS"); ok {
			return nil, fmt.Errorf("cannot set up TLS to the database%s", cause)
		}
		return nil, errBadURL
	}
	c := config.ConnConfig
	if strings.Contains(c.Host+c.Database, "@") { // the rest of a password, which errors would show
		return nil, errBadURL
	}
	db := &postgresDB{config: config, schema: cmp.Or(c.RuntimeParams["schema"], defaultSchema)}
	if !schemaForm.MatchString(db.schema) {
		return nil, errors.New("schema, in the database URL, must be up to 63 lower-case letters, digits or '_'")
	}
	delete(c.RuntimeParams, "schema")
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "reknock")
	c.RuntimeParams["client_encoding"] = "UTF8"
	c.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, connectTimeout)
	c.DialFunc, c.OnNotice = withoutCancels(c.DialFunc), noteUnreplicated
	if c.ValidateConnect == nil { // of several hosts, or after a failover, only the primary will do
		c.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return db, nil
}

type connectingKey struct{}

// connecting marks the context of a call that may open a connection.
func connecting(ctx context.Context) context.Context {
	return context.WithValue(ctx, connectingKey{}, true)
}

// withoutCancels refuses the dial with which pgx, unasked, cancels a call that it gave up on.
// Such requests can crash PgBouncer 1.18 after a stall, and statement_timeout ends the call anyway.
func withoutCancels(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if ctx.Value(connectingKey{}) == nil {
			return nil, errors.ErrUnsupported
		}
		return dial(ctx, network, address)
	}
}

func (db *postgresDB) String() string {
	c := db.config.ConnConfig
	return fmt.Sprintf("postgres://%s@%s/%s?schema=%s", c.User, net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))), c.Database, db.schema)
}
