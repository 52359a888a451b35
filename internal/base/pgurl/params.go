package pgurl

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
)

// params are those of a URL's query. Of two with one name the last holds, as in libpq.
type params map[string]string

// ignored are the parameters that tune another client, or label a host's URL. pgx would send them to the server as
// settings, which it refuses. None of them asks for security. Their names are in lower case here.
var ignored = strings.Fields(strings.Join([]string{
	// libpq
	"keepalives keepalives_idle keepalives_interval keepalives_count tcp_user_timeout fallback_application_name",
	"sslcompression ssl_max_protocol_version gsslib gssdelegation load_balance_hosts",
	// Prisma
	"pgbouncer pool_timeout socket_timeout statement_cache_size max_connection_lifetime max_idle_connection_lifetime",
	// node-postgres and Postgres.js
	"uselibpqcompat query_timeout idle_timeout max_lifetime prepare",
	// Supabase and Vercel
	"supa workaround",
	// JDBC
	"sockettimeout logintimeout tcpkeepalive preparethreshold preparedstatementcachequeries preparedstatementcachesizemib",
	"rewritebatchedinserts defaultrowfetchsize stringtype binarytransfer preferquerymode autosave assumeminserverversion",
	"targetservertype loadbalancehosts hostrecheckseconds loggerlevel useunicode characterencoding",
	// Rails, Doctrine, asyncpg and lib/pq
	"pool encoding prepared_statements checkout_timeout reaping_frequency reconnect serverversion charset",
	"prepared_statement_cache_size binary_parameters",
}, " "))

// synonyms has pgx's names for those of other clients, which are in lower case here.
var synonyms = map[string]string{
	"connection_limit": "pool_max_conns",
	"applicationname":  "application_name",
	"connecttimeout":   "connect_timeout",
	"channelbinding":   "channel_binding",
	"currentschema":    "schema",
}

// unsupported has the next step for parameters that ask for a check or a route that pgx lacks. To ignore one would be less safe than the URL asks.
var unsupported = map[string]string{
	"sslcrl":      "remove it, and trust only your own authority with sslrootcert",
	"sslcrldir":   "remove it, and trust only your own authority with sslrootcert",
	"sslidentity": "give the certificate and its key as PEM files, in sslcert and sslkey",
	"requirepeer": "remove it",
	"hostaddr":    "give that address as the host",
}

// splitQuery leaves a ? before the @ to the password, as libpq does.
func splitQuery(text string) (base string, _ params, _ error) {
	hosts := strings.LastIndex(text, "@") + 1
	rest, query, _ := strings.Cut(text[hosts:], "?")
	p := params{}
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		name, value, hasValue := strings.Cut(pair, "=")
		name, nameErr := url.PathUnescape(name)
		value, valueErr := url.PathUnescape(value)
		if nameErr != nil || valueErr != nil || !hasValue && name != "ssl" { // JDBC takes ssl without a value
			return "", nil, errBadURL
		}
		p[name] = value
	}
	return text[:hosts] + rest, p, nil
}

// encode writes a space as %20, since libpq takes a + for itself.
func (p params) encode() string {
	values := url.Values{}
	for name, value := range p {
		values.Set(name, value)
	}
	return strings.ReplaceAll(values.Encode(), "+", "%20")
}

// take removes a parameter, and returns it.
func (p params) take(name string) (value string, found bool) {
	value, found = p[name]
	delete(p, name)
	return value, found
}

// translate turns the parameters of other clients into pgx's. Those that it does not know stay, to be the server's settings.
func (p params) translate() error {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		lower := strings.ToLower(name)
		switch own := synonyms[lower]; {
		case unsupported[lower] != "":
			return fmt.Errorf("%s, in the database URL, is not supported; %s", name, unsupported[lower])
		case slices.Contains(ignored, lower):
			delete(p, name)
		case own != "":
			value, _ := p.take(name)
			p[own] = cmp.Or(p[own], value)
		}
	}
	if options, given := p["options"]; given { // URLSearchParams writes a space as a +
		p["options"] = strings.NewReplacer("+-c+", " -c ", "-c+", "-c ", "+-", " -").Replace(options)
	}
	// Prisma names the server's authority in sslcert. A client's certificate would come with a key.
	if p["sslcert"] != "" && cmp.Or(p["sslkey"], os.Getenv("PGSSLKEY"), p["sslrootcert"]) == "" {
		p["sslrootcert"], _ = p.take("sslcert")
	}
	return p.settleSSLMode()
}
