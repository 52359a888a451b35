// Package pgurl reads the URL of a PostgreSQL, as any of the usual clients would have it, into settings that
// work through a pooler, and keeps its password out of errors. It also has what the store and the outbox
// both need to know of the server's refusals and its commits.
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

	"github.com/reknock/reknock/internal/base/clean"
)

const connectTimeout = 5 * time.Second

// defaultPoolSize is for a URL without pool_max_conns.
const defaultPoolSize = "10"

// scheme also matches those of JDBC, SQLAlchemy and GeoDjango.
var scheme = regexp.MustCompile(`(?i)^(jdbc:)?(postgres(ql)?(\+\w+)?|postgis)://`)

// schemaForm needs no quoting in psql, and leaves PostgreSQL nothing to cut off.
var schemaForm = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

// lateAt matches an @ beyond the place where the password is taken to end. The rest of
// that password would be read as hosts, a database or parameters, which errors show.
var lateAt = regexp.MustCompile(`(?s)^postgres://.*[@/].*@`)

// errBadURL quotes nothing: in a URL that cannot be read, any part may be the password.
var errBadURL = errors.New("cannot read the database URL; it looks like postgres://user:password@host:5432/database, " +
	"with any special character in the password, and any other @, percent-encoded")

// Normalize returns a pasted URL as one that begins with postgres://. Any other text is returned as it is.
func Normalize(text string) string {
	if url := clean.Unquote(text); scheme.MatchString(url) {
		return scheme.ReplaceAllLiteralString(url, "postgres://")
	}
	return text
}

// Parse also returns the URL's own parameter "schema", or "". Connect under a context from Connecting.
func Parse(url string) (config *pgxpool.Config, schema string, err error) {
	if config, err = parseConfig(Normalize(url)); err != nil {
		return nil, "", err
	}
	c := config.ConnConfig
	if strings.Contains(c.Host+c.Database, "@") { // the same, in a text that is no URL
		return nil, "", errBadURL
	}
	schema = c.RuntimeParams["schema"]
	if schema != "" && !schemaForm.MatchString(schema) {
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
	return config, schema, applyOldestTLS(&c.Config)
}

// parseConfig also takes libpq's other form, host=... dbname=..., and leaves that to pgx.
func parseConfig(text string) (*pgxpool.Config, error) {
	if lateAt.MatchString(text) {
		return nil, errBadURL
	}
	if !scheme.MatchString(text) {
		config, err := pgxpool.ParseConfig(text)
		return config, withoutURL(err, nil)
	}
	base, p, err := splitQuery(text)
	if err == nil {
		err = p.translate()
	}
	if err != nil {
		return nil, err
	}
	p["pool_max_conns"] = cmp.Or(p["pool_max_conns"], defaultPoolSize)
	config, err := pgxpool.ParseConfig(base + "?" + p.encode())
	return config, withoutURL(err, p)
}

// badValue matches pgx's complaints about the value of a parameter.
var badValue = regexp.MustCompile(`: (?:invalid|unknown|cannot parse) (\w+)|: (\w+) too small`)

// withoutURL keeps the cause of an error only if that is about TLS, and otherwise no more than the name of a parameter.
// pgx begins its text with the URL, so only the end can be trusted.
func withoutURL(err error, given params) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil && strings.HasSuffix(err.Error(), "failed to configure TLS ("+cause.Error()+")") {
		return fmt.Errorf("cannot set up TLS to the database (%w)", cause)
	}
	if match := badValue.FindStringSubmatch(err.Error()); match != nil && given[match[1]+match[2]] != "" {
		return fmt.Errorf("%s, in the database URL, has a value that it cannot take", match[1]+match[2])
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
