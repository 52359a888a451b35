// Package pemfile reads certificates and keys as people save them.
package pemfile

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// read drops a byte order mark, behind which the first block would be passed over.
func read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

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
