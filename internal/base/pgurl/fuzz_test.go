package pgurl_test

import (
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/base/pgurl"
)

// withoutDefaults keeps pgx from the machine's PG* variables, and from the files in its home.
func withoutDefaults(tb testing.TB) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "PG") {
			tb.Setenv(name, "")
		}
	}
	tb.Setenv("HOME", tb.TempDir())
	tb.Setenv("APPDATA", tb.TempDir())
}

// mayNameAFile matches the parameters that have pgx read one, and any whose name is hidden by an escape.
var mayNameAFile = regexp.MustCompile(`cert|sslkey|passfile|service|[?&][^=]*%`)

func FuzzAPasswordThatIsNotEncodedNeverShows(f *testing.F) {
	for _, seed := range [][2]string{
		{"", ""},
		{"a@", ""},
		{"12/", ""},
		{"%zz", " "},
		{"a@b,", ""},
		{"a@", "/?a=b"},
		{"/", "?a=b"},
		{"/?sslmode=", ""},
		{"/failed to configure TLS", ""},
		{"failed to configure TLS", "%"},
	} {
		f.Add(seed[0], seed[1])
	}
	withoutDefaults(f)
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "s3cret"
		text := "postgres://user:" + before + secret + after + "@db.invalid/app"
		if mayNameAFile.MatchString(text) {
			return
		}
		config, schema, err := pgurl.Parse(text)
		shown := fmt.Sprint(err)
		if err == nil { // what logs, and the errors of connecting, may quote
			c := config.ConnConfig
			shown = fmt.Sprint(c.User, c.Host, c.Database, c.RuntimeParams, schema)
			for _, other := range c.Fallbacks {
				shown += other.Host
			}
		}
		if strings.Contains(shown, secret) {
			t.Errorf("%q shows as %s", text, shown)
		}
	})
}

func FuzzWhatIsEncodedComesBack(f *testing.F) {
	f.Add("me@corp", "a@b/c?d#e %f:", "jobs_1")
	f.Add("u", "\xff", `a"; drop`)
	withoutDefaults(f)
	f.Fuzz(func(t *testing.T, user, password, schema string) {
		if user == "" || strings.Contains(user+password, "\x00") { // the protocol has no place for these
			return
		}
		text := "postgres://" + url.UserPassword(user, password).String() + "@db.invalid/app?schema=" + url.QueryEscape(schema)
		config, got, err := pgurl.Parse(text)
		plain := len(schema) < 64 && strings.Trim(schema, "abcdefghijklmnopqrstuvwxyz_0123456789") == "" && strings.TrimLeft(schema, "0123456789") == schema
		if plain != (err == nil) {
			t.Fatalf("%q gives %v", text, err)
		} else if !plain {
			return
		}
		if c := config.ConnConfig; c.User != user || c.Password != password || c.Host != "db.invalid" || c.Database != "app" || got != schema {
			t.Errorf("%q reads as %q, %q, %q, %q and %q", text, c.User, c.Password, c.Host, c.Database, got)
		}
	})
}

func FuzzNoOtherParameterWeakensTLSOrShowsThePassword(f *testing.F) {
	for _, seed := range []string{"ssl=true", "ssl=0&sslMode=disable", "sslaccept=accept_invalid_certs", "pgbouncer=true&&a=b=c", "%", "sslmode%20=disable"} {
		f.Add(seed)
	}
	withoutDefaults(f)
	f.Fuzz(func(t *testing.T, query string) {
		text := base + "?" + query + "&sslmode=verify-full"
		if mayNameAFile.MatchString(text) || strings.Contains(query, "host") || strings.Contains(query, "hunter2") { // a socket has no TLS
			return
		}
		config, _, err := pgurl.Parse(text)
		if err == nil && security(config.ConnConfig) != "verify-full" || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%q gives %+v (%v)", text, config, err)
		}
	})
}
