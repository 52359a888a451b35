package auth_test

import (
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/reknock/reknock/internal/app/auth"
)

func TestServersThatStartTogetherAgreeOnOnePrivateToken(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "token")
	var tokens [8]string
	var servers sync.WaitGroup
	for i := range tokens {
		servers.Go(func() {
			var err error
			if tokens[i], err = auth.EnsureToken(path); err != nil {
				t.Error(err)
			}
		})
	}
	servers.Wait()
	for _, token := range tokens {
		if token != tokens[0] || len(token) < 20 {
			t.Fatalf("the tokens are %q", tokens)
		}
	}
	files, _ := os.ReadDir(filepath.Dir(path))
	info, err := os.Stat(path)
	if err != nil || len(files) != 1 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the folder holds %v, and the token is %v (%v)", files, info, err)
	}
}

func TestATokenFileReadsAsEditorsSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	for text, want := range map[string]string{"abc": "abc", "\ufeffabc\r\n\r\n": "abc", "": "", "abc\ndef\n": ""} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := auth.EnsureToken(path); got != want || (err != nil) != (want == "") {
			t.Errorf("%q reads as %q (%v)", text, got, err)
		}
	}
}
