package server

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// rereadAfter is how soon a renewed certificate is served.
const rereadAfter = time.Minute

// LoadTLS returns the TLS settings for a certificate chain and its key, in PEM files.
// Certificates are renewed in place, so it reads them again from time to time.
func LoadTLS(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile, log: log}
	return &tls.Config{GetCertificate: c.get}, c.read()
}

// ReadPEM reads a file without the byte order mark that would hide its first block.
func ReadPEM(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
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
	chain, chainErr := ReadPEM(c.certFile)
	key, keyErr := ReadPEM(c.keyFile)
	pair, err := tls.X509KeyPair(chain, key)
	if err := cmp.Or(chainErr, keyErr, err); err != nil {
		return fmt.Errorf("cannot use the certificate %s with the key %s: %w", c.certFile, c.keyFile, err)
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
