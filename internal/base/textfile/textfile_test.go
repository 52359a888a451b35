package textfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/base/textfile"
)

func saved(t *testing.T, data string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAByteOrderMarkSaysTheEncodingAndIsNoPartOfTheText(t *testing.T) {
	for _, data := range []string{"aé", "\ufeffaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9"} {
		if text, err := textfile.Read(saved(t, data), 3); string(text) != "aé" || err != nil {
			t.Errorf("%q reads as %q (%v)", data, text, err)
		}
	}
}

func TestAFileThatIsTooLongIsNotRead(t *testing.T) {
	path := saved(t, "")
	if err := os.Truncate(path, 1<<30); err != nil {
		t.Fatal(err)
	}
	if _, err := textfile.Read(path, 3); err == nil || !strings.Contains(err.Error(), path+" is over 3 bytes") {
		t.Error(err)
	}
}
