package pgurl

import (
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// sslModes are libpq's, from the weakest to the strongest.
var sslModes = []string{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}

// sslDemands has, for each parameter that says how much TLS is wanted, the sslmode that its values stand for.
// A value that stands for "" asks for nothing.
var sslDemands = map[string]map[string]string{
	"sslmode":    withSSLModes(map[string]string{"": "", "no-verify": "require"}),
	"ssl":        withSSLModes(map[string]string{"": "require", "true": "require", "1": "require", "no-verify": "require", "false": "disable", "0": "disable"}),
	"requiressl": {"1": "require", "0": ""},
	"sslaccept":  {"strict": "verify-full", "accept_invalid_certs": ""},
	"sslfactory": {"org.postgresql.ssl.DefaultJavaSSLFactory": "verify-full", "org.postgresql.ssl.NonValidatingFactory": ""},
	"gssencmode": {"disable": "", "prefer": ""}, // pgx has no GSS encryption, so it cannot be required
}

func withSSLModes(values map[string]string) map[string]string {
	for _, mode := range sslModes {
		values[mode] = mode
	}
	return values
}

// settleSSLMode replaces all such parameters by one sslmode: the strongest that any of them asks for.
func (p params) settleSSLMode() error {
	strongest := -1
	for _, name := range slices.Sorted(maps.Keys(p)) {
		modes := sslDemands[strings.ToLower(name)]
		if modes == nil {
			continue
		}
		value, _ := p.take(name)
		mode, known := modes[value]
		if !known {
			values := slices.DeleteFunc(slices.Sorted(maps.Keys(modes)), func(v string) bool { return v == "" })
			return fmt.Errorf("%s, in the database URL, must be one of %s", name, strings.Join(values, ", "))
		}
		strongest = max(strongest, slices.Index(sslModes, mode))
	}
	if strongest >= 0 {
		p["sslmode"] = sslModes[strongest]
	} else if os.Getenv("PGSSLMODE") == "no-verify" { // pgx reads that variable, and knows only libpq's values
		p["sslmode"] = "require"
	}
	return nil
}

// applyOldestTLS honours libpq's ssl_min_protocol_version, which pgx would send to the server. Go takes nothing before TLS 1.2 anyway.
func applyOldestTLS(c *pgconn.Config) error {
	switch oldest, _ := params(c.RuntimeParams).take("ssl_min_protocol_version"); strings.ToLower(oldest) {
	case "", "tlsv1", "tlsv1.1", "tlsv1.2":
		return nil
	case "tlsv1.3":
	default:
		return errors.New("ssl_min_protocol_version, in the database URL, must be TLSv1.2 or TLSv1.3")
	}
	for _, host := range append([]*pgconn.FallbackConfig{{TLSConfig: c.TLSConfig}}, c.Fallbacks...) {
		if host.TLSConfig != nil {
			host.TLSConfig.MinVersion = tls.VersionTLS13
		}
	}
	return nil
}
