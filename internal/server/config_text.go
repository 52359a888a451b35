package server

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reknock/reknock/internal/limit"
)

// readText reads UTF-8, or what a byte order mark says.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the config: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, utf.BOMOverride(transform.Nop)), limit.Config+1))
	if err != nil {
		return "", fmt.Errorf("cannot read the config: %w", err)
	} else if len(data) > limit.Config {
		return "", fmt.Errorf("%s is over %d bytes, the most that a config may be", path, limit.Config)
	}
	text := string(data)
	return text, unlessText(path, text)
}

// unlessText refuses what YAML would, since that names neither the line nor the character.
func unlessText(path, text string) error {
	for i, r := range text {
		var fault string
		switch {
		case r == 0:
			fault = "it has NUL bytes, as UTF-16 does; save the file as UTF-8"
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			fault = "it is not UTF-8; save the file as UTF-8"
		case unicode.IsControl(r) && !strings.ContainsRune("\t\r\n\u0085", r):
			fault = fmt.Sprintf("it has the control character %U%s; remove that", r, keyFor(r))
		default:
			continue
		}
		return fmt.Errorf("%s, line %d: %s", path, lineAt(text, i), fault)
	}
	return nil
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
