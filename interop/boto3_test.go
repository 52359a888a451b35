package interop

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reknock/reknock/internal/testkit/sandbox"
)

func TestBoto3WorksOverTLS(t *testing.T) {
	python := sandbox.Beside(sandbox.Moto.OrSkip(t), "python") // moto brings boto3 along
	cert, key := writeCertificate(t)
	script := exec.CommandContext(t.Context(), python, "boto3_story.py")
	script.Env = []string{
		"AWS_ENDPOINT_URL_SQS=https://" + serve(t, "--tls-cert", cert, "--tls-key", key), "AWS_SESSION_TOKEN=" + token, "AWS_CA_BUNDLE=" + cert,
		"AWS_ACCESS_KEY_ID=any", "AWS_SECRET_ACCESS_KEY=any", "AWS_DEFAULT_REGION=eu-west-1", "AWS_EC2_METADATA_DISABLED=true", "HOME=" + t.TempDir(),
	}
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// writeCertificate writes the one for 127.0.0.1 that comes with Go.
func writeCertificate(t *testing.T) (certFile, keyFile string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	check(t, err)
	write := func(kind string, data []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600))
		return path
	}
	return write("CERTIFICATE", server.Certificate().Raw), write("PRIVATE KEY", key)
}
