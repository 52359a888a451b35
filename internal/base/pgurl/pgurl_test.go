package pgurl_test

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/reknock/reknock/internal/base/pgurl"
)

const base = "postgres://me:hunter2@db.invalid/app"

func parse(t *testing.T, url string) *pgx.ConnConfig {
	t.Helper()
	config, _, err := pgurl.Parse(url)
	if err != nil {
		t.Fatalf("%q: %v", url, err)
	}
	return config.ConnConfig
}

// security tells what a config makes sure of, in the words of sslmode.
func security(c *pgx.ConnConfig) string {
	switch {
	case len(c.Fallbacks) > 0:
		return "prefer"
	case c.TLSConfig == nil:
		return "disable"
	case !c.TLSConfig.InsecureSkipVerify:
		return "verify-full"
	case c.TLSConfig.VerifyPeerCertificate != nil:
		return "verify-ca"
	}
	return "require"
}

func TestTLSIsAsStrongAsAnyParameterAsks(t *testing.T) {
	withoutDefaults(t)
	server, authority := httptest.NewTLSServer(nil), filepath.Join(t.TempDir(), "ca.pem")
	server.Close()
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for query, want := range map[string]string{
		"": "prefer", "sslmode=no-verify": "require", "ssl=no-verify": "require", "ssl=true": "require", "ssl=1": "require", "ssl": "require",
		"ssl=false": "disable", "requiressl=1": "require", "sslMode=verify-full": "verify-full", "sslaccept=accept_invalid_certs": "prefer",
		"sslmode=verify-full&ssl=true":                                "verify-full",
		"sslmode=require&ssl=false":                                   "require",
		"sslmode=require&sslaccept=strict":                            "verify-full",
		"sslmode=require&uselibpqcompat=true":                         "require",
		"sslmode=require&sslcert=" + authority:                        "verify-ca",
		"ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory": "require",
	} {
		c := parse(t, base+"?"+query)
		if got := security(c); got != want || len(c.RuntimeParams) != 2 {
			t.Errorf("%q gives %s, and sends %v", query, got, c.RuntimeParams)
		}
	}
	if c := parse(t, base+"?ssl_min_protocol_version=TLSv1.3"); c.TLSConfig.MinVersion != tls.VersionTLS13 {
		t.Errorf("it takes TLS from %x on", c.TLSConfig.MinVersion)
	}
	t.Setenv("PGSSLMODE", "no-verify")
	if got := security(parse(t, base)); got != "require" {
		t.Errorf("PGSSLMODE=no-verify gives %s", got)
	}
}

func TestNeonsParametersAreKept(t *testing.T) {
	withoutDefaults(t)
	for _, options := range []string{"endpoint%3Dep-1", "endpoint=ep-1"} {
		c := parse(t, base+"?sslmode=require&channel_binding=require&options="+options)
		if c.ChannelBinding != "require" || c.RuntimeParams["options"] != "endpoint=ep-1" {
			t.Errorf("%q gives %q and %v", options, c.ChannelBinding, c.RuntimeParams)
		}
	}
}

func TestAURLIsReadAsItIsPasted(t *testing.T) {
	withoutDefaults(t)
	for _, url := range []string{
		" " + base + "\r\n", `"` + base + `"`, "'" + base + "'\u200b", "postgresql+psycopg2://me:hunter2@db.invalid/app",
		"jdbc:postgresql://db.invalid/app?user=me&password=hunter2",
	} {
		if c := parse(t, url); fmt.Sprintln(c.User, c.Password, c.Host, c.Database) != "me hunter2 db.invalid app\n" {
			t.Errorf("%q reads as %q, %q, %q and %q", url, c.User, c.Password, c.Host, c.Database)
		}
	}
	if path := ` "my.db"`; pgurl.Normalize(path) != path {
		t.Errorf("a path became %q", pgurl.Normalize(path))
	}
}

func TestAParameterThatCannotBeHonouredIsNamed(t *testing.T) {
	withoutDefaults(t)
	for _, query := range []string{
		"sslmode=hunter2", "ssl=perhaps", "sslaccept=lax", "gssencmode=require", "sslcrl=x.crl", "sslidentity=x.p12", "hostaddr=127.0.0.1",
		"ssl_min_protocol_version=TLSv9", "connect_timeout=soon", "pool_max_conns=0", "pool_max_conns=many", "channel_binding=hunter2",
	} {
		name, _, _ := strings.Cut(query, "=")
		if _, _, err := pgurl.Parse(base + "?" + query); err == nil || !strings.HasPrefix(err.Error(), name+",") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", query, err)
		}
	}
}
