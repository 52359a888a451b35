package auth

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/textfile"
)

// DefaultTokenFile is where a server keeps its admin token, and where the CLI of
// the same user finds it, whatever folder either runs in.
func DefaultTokenFile() string {
	dir, err := os.UserConfigDir()
	if err != nil { // no home, as in some containers
		return "reknock.token"
	}
	return filepath.Join(dir, "reknock", "token")
}

// ReadToken returns the token in a file.
func ReadToken(path string) (string, error) {
	data, err := textfile.Read(path, limit.TokenFile)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(data))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s must hold one token of printable ASCII; delete it to have the server make one", path)
	}
	return token, nil
}

// EnsureToken is ReadToken, but first makes a token, for its owner's eyes only, if there is no file.
func EnsureToken(path string) (string, error) {
	token, err := ReadToken(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	if err := createToken(path); err != nil {
		return "", fmt.Errorf("cannot keep an admin token: %w; set REKNOCK_TOKEN or --token-file", err)
	}
	return ReadToken(path)
}

// createToken makes the file appear whole or not at all. Of two servers that
// start together, one wins, and both read its token.
func createToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".token-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(newSecret() + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
