// Package pgurl reads the URL of a PostgreSQL into settings that work through a pooler,
// and keeps its password out of errors.
package pgurl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const connectTimeout = 5 * time.Second

// schemaForm needs no quoting in psql, and leaves PostgreSQL nothing to cut off.
var schemaForm = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

// lateAt matches an @ beyond the place where the password is taken to end. The rest of
// that password would be read as hosts, a database or parameters, which errors show.
var lateAt = regexp.MustCompile(`(?s)^postgres(ql)?://.*[@/].*@`)

// errBadURL quotes nothing: in a URL that cannot be read, any part may be the password.
var errBadURL = errors.New("cannot read the database URL; it looks like postgres://user:password@host:5432/database, " +
	"with any special character in the password, and any other @, percent-encoded")

// Parse also returns the URL's own parameter "schema", or "". Connect under a context from Connecting.
func Parse(url string) (config *pgxpool.Config, schema string, err error) {
	if lateAt.MatchString(url) {
		return nil, "", errBadURL
	}
	if config, err = pgxpool.ParseConfig(url); err != nil {
		return nil, "", withoutURL(err)
	}
	c := config.ConnConfig
	if strings.Contains(c.Host+c.Database, "@") { // the same, in a text that is no URL
		return nil, "", errBadURL
	}
	if schema = c.RuntimeParams["schema"]; schema != "" && !schemaForm.MatchString(schema) {
		return nil, "", errors.New("schema, in the database URL, must be up to 63 lower-case letters, digits or '_'")
	}
	delete(c.RuntimeParams, "schema")
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "reknock")
	c.RuntimeParams["client_encoding"] = "UTF8"
	c.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, connectTimeout)
	c.DialFunc = withoutCancels(c.DialFunc)
	if c.ValidateConnect == nil { // of several hosts, or after a failover, only the primary will do
		c.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return config, schema, nil
}

// withoutURL keeps the cause of an error only if that is about TLS. pgx begins its text with the URL, so only the end can be trusted.
func withoutURL(err error) error {
	if cause := errors.Unwrap(err); cause != nil && strings.HasSuffix(err.Error(), "failed to configure TLS ("+cause.Error()+")") {
		return fmt.Errorf("cannot set up TLS to the database (%w)", cause)
	}
	return errBadURL
}

type connectingKey struct{}

// Connecting marks the context of a call that may open a connection.
func Connecting(ctx context.Context) context.Context {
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
