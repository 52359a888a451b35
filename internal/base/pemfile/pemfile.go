// Package pemfile reads certificates and keys as people save them.
package pemfile

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/textfile"
)

func read(path string) ([]byte, error) { return textfile.Read(path, limit.PEMFile) }

// Authorities returns the certificates of a file, to be trusted.
func Authorities(path string) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	data, err := read(path)
	if err == nil && !roots.AppendCertsFromPEM(data) {
		err = fmt.Errorf("%s holds no certificate in PEM", path)
	}
	return roots, err
}

// Pair returns a certificate with its key.
func Pair(certFile, keyFile string) (tls.Certificate, error) {
	chain, chainErr := read(certFile)
	key, keyErr := read(keyFile)
	pair, err := tls.X509KeyPair(chain, key)
	if err := cmp.Or(chainErr, keyErr, err); err != nil {
		return pair, fmt.Errorf("cannot use the certificate %s with the key %s: %w", certFile, keyFile, err)
	}
	return pair, nil
}
