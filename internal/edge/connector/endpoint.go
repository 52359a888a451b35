package connector

import (
	"cmp"
	"crypto/tls"
	"net/url"
	"strings"

	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/pemfile"
	"github.com/reknock/reknock/internal/base/refuse"
)

// TLS is how a connector checks the other side, and proves itself. The zero TLS trusts the system's authorities.
type TLS struct {
	CA         string `json:"ca,omitzero" doc:"A PEM file of the authorities to trust. Default: the system's."`
	Cert       string `json:"cert,omitzero" doc:"A PEM file of a client certificate."`
	Key        string `json:"key,omitzero" doc:"The PEM file of that certificate's key."`
	ServerName string `json:"server_name,omitzero" doc:"The name that the certificate must have. Default: the host."`
}

// Config reads the files afresh, so that a new connection finds them renewed. A nil TLS is the zero one.
func (t *TLS) Config(host string) (config *tls.Config, err error) {
	t = cmp.Or(t, &TLS{})
	config = &tls.Config{ServerName: cmp.Or(t.ServerName, host), MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		if config.RootCAs, err = pemfile.Authorities(t.CA); err != nil {
			return nil, refuse.Invalid("tls.ca", "is wrong: %v", err)
		}
	}
	if (t.Cert == "") != (t.Key == "") {
		return nil, refuse.Invalid("tls", "needs both cert and key, or neither")
	} else if t.Cert != "" {
		pair, err := pemfile.Pair(t.Cert, t.Key)
		if err != nil {
			return nil, refuse.Invalid("tls.cert", "is wrong: %v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Endpoint is the settings of a connector that has a URL.
type Endpoint struct {
	URL      string `json:"url" minLength:"1" doc:"The address of the server. A scheme that ends in s turns TLS on."`
	Username string `json:"username,omitzero" doc:"Replaces the one in the URL, and needs no escaping."`
	Password string `json:"password,omitzero" doc:"Replaces the one in the URL, and needs no escaping."`
	TLS      *TLS   `json:"tls,omitzero" doc:"Has the same keys in each kind of connector."`
}

// Parse returns the URL, whose scheme must be this one or, for TLS, the same with an s. It fills in Username and
// Password, and leaves them out of the URL. Its refusals quote nothing of that.
func (e *Endpoint) Parse(scheme string) (*url.URL, error) {
	u, err := url.Parse(clean.Unquote(e.URL))
	if err != nil || u.Scheme != scheme && u.Scheme != scheme+"s" || u.Hostname() == "" || u.Fragment != "" || hasLateUser(u) {
		return nil, refuse.Invalid("url", "must be like %[1]s://HOST:PORT, or %[1]ss://HOST:PORT for TLS; a password with odd characters goes in password", scheme)
	}
	password, _ := u.User.Password()
	e.Username, e.Password, u.User = cmp.Or(e.Username, u.User.Username()), cmp.Or(e.Password, password), nil
	_, err = e.TLS.Config("")
	return u, err
}

// hasLateUser spots a password with a slash or a question mark, whose start would be taken for a port or a host, and whose rest would show in errors.
func hasLateUser(u *url.URL) bool {
	return strings.Contains(u.EscapedPath()+u.RawQuery, "@")
}

// Secrets implements Driver.
func (e *Endpoint) Secrets() []string { return []string{e.Password} }

// UnlessSecure refuses TLS settings for a URL that would not use them.
func (e *Endpoint) UnlessSecure(u *url.URL, secure string) error {
	if e.TLS != nil && u.Scheme != secure {
		return refuse.Invalid("tls", "would not be used; begin the url with %s://", secure)
	}
	return nil
}
