// Package manual is for the tests that hold the manual against the code.
package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// mark begins the generated part of a page, which goes on to its end.
const mark = "<!-- make generate writes from here -->\n"

// Path returns that of a file, given from the root of the checkout.
func Path(tb testing.TB, name string) string {
	tb.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "Makefile")); missing == nil {
			return filepath.Join(dir, name)
		}
	}
	tb.Fatal("the test does not run in a checkout: ", err)
	return ""
}

// Read returns the text of a file, with LF however it was checked out.
func Read(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile(Path(tb, name))
	if err != nil {
		tb.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// Hold fails unless a file, or the generated part of it, is this text. Under make generate it writes the text there.
func Hold(tb testing.TB, name, text string) {
	tb.Helper()
	present := Read(tb, name)
	if head, _, found := strings.Cut(present, mark); found {
		text = head + mark + text
	}
	if text == present {
		return
	} else if os.Getenv("REKNOCK_GENERATE") == "" {
		tb.Fatalf("%s no longer matches the code; run: make generate", name)
	}
	if err := os.WriteFile(Path(tb, name), []byte(text), 0o644); err != nil {
		tb.Fatal(err)
	}
}

var markup = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "$", `\$`, "\n", " ")

// Row is a line of a table, with a cell of code and one of text.
func Row(code, text string) string { return "| `" + code + "` | " + markup.Replace(text) + " |\n" }
