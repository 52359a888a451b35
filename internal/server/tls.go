package server

import (
	"crypto/tls"
	"log/slog"
	"sync"
	"time"

	"github.com/reknock/reknock/internal/base/pemfile"
)

// rereadAfter is how soon a renewed certificate is served.
const rereadAfter = time.Minute

// LoadTLS returns the TLS settings for a certificate chain and its key, in PEM files.
// Certificates are renewed in place, so it reads them again from time to time.
func LoadTLS(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile, log: log}
	return &tls.Config{GetCertificate: c.get}, c.read()
}

type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu     sync.Mutex
	pair   *tls.Certificate
	readAt time.Time
}

func (c *certificate) read() error {
	c.readAt = time.Now()
	pair, err := pemfile.Pair(c.certFile, c.keyFile)
	if err != nil {
		return err
	}
	c.pair = &pair
	return nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) >= rereadAfter {
		if err := c.read(); err != nil { // perhaps one of the two has yet to be replaced
			c.log.Warn("still serving the last good certificate", "error", err)
		}
	}
	return c.pair, nil
}
