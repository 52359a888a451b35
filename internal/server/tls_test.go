package server_test

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/internal/server"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestARenewedCertificateIsServedAndABrokenOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cert, key := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
		writeErr := servertest.WriteCertificate(cert, key)
		config, err := server.LoadTLS(cert, key, slog.New(slog.DiscardHandler))
		servedAfter := func(change error) []byte {
			time.Sleep(time.Minute)
			if err := errors.Join(writeErr, err, change); err != nil {
				t.Fatal(err)
			}
			pair, _ := config.GetCertificate(nil)
			return pair.Certificate[0]
		}
		first := servedAfter(nil)
		if !bytes.Equal(servedAfter(os.WriteFile(key, []byte("half written"), 0o600)), first) {
			t.Error("a broken pair displaced the good one")
		}
		renewal := servertest.WriteCertificate(cert, key)
		text, _ := os.ReadFile(cert)
		fromWindows := append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
		if bytes.Equal(servedAfter(errors.Join(renewal, os.WriteFile(cert, fromWindows, 0o600))), first) {
			t.Error("the renewed certificate is not served")
		}
	})
}
