package server

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/textfile"
)

func readText(path string) (string, error) {
	data, err := textfile.Read(path, limit.Config)
	if err != nil {
		return "", fmt.Errorf("cannot read the config: %w", err)
	}
	number := 0
	for line := range bytes.Lines(data) {
		if number++; faultOf(line) != "" {
			return "", fmt.Errorf("%s, line %d: %s", path, number, faultOf(line))
		}
	}
	return string(data), nil
}

// faultOf finds what YAML would refuse, since that names neither the line nor the character.
func faultOf(line []byte) string {
	if fault := textfile.Misread(line); fault != "" {
		return fault
	}
	for _, r := range string(line) {
		if unicode.IsControl(r) && !strings.ContainsRune("\t\r\n\u0085", r) {
			return fmt.Sprintf("it has the control character %U%s; remove that", r, keyFor(r))
		}
	}
	return ""
}

// keyFor gives the name by which editors show a control character.
func keyFor(r rune) string {
	if r > 26 {
		return ""
	}
	return fmt.Sprintf(" (Ctrl-%c)", 'A'+r-1)
}

// lookalike finds what passes for a space, or for nothing, in a place where YAML takes it for a letter.
var lookalike = regexp.MustCompile(`(?m)(?:^[ -]*|:)([\x{a0}\x{feff}])`)

// withLookalike adds a likely cause to an error that would make no sense to one who looks at the file.
func withLookalike(err error, text string) error {
	if err == nil {
		return nil
	}
	at := lookalike.FindStringSubmatchIndex(text)
	if at == nil {
		return err
	}
	name := map[string]string{"\u00a0": "a no-break space", "\ufeff": "a byte order mark"}[text[at[2]:at[3]]]
	return fmt.Errorf("%w; line %d has %s, which does not show; type that line again", err, lineAt(text, at[2]), name)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
