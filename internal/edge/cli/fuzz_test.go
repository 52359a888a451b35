package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// numbered returns each line as its number and its text.
func numbered(t *testing.T, input io.Reader) (all []string) {
	for l := range readLines(t.Context(), input) {
		if l.err != nil || l.refusal != nil && isObject(l.text) {
			t.Errorf("line %d, %q: %v", l.number, l.text, cmp.Or(l.err, l.refusal))
		}
		all = append(all, fmt.Sprintf("%d %s", l.number, l.text))
	}
	return all
}

func isObject(text []byte) bool { return json.Valid(text) && utf8.Valid(text) && text[0] == '{' }

func FuzzLinesKeepTheirNumbersHoweverTheyWereSaved(f *testing.F) {
	for _, seed := range []string{"", "{}\n{}", "\n \t\n{\"a\":\"é😀\"} \n\n", "\"\xe9\"\n", "a\u2028b\n", "{\r}\n\ufeff{}\x1a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > longestLine/2 {
			return
		}
		text = "{}\n" + text // what begins a file can be a byte order mark
		var want []string
		for i, l := range strings.Split(text, "\n") {
			if l = strings.TrimFunc(l, isPadding); l != "" {
				want = append(want, fmt.Sprintf("%d %s", i+1, l))
			}
		}
		forms := []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")}
		if utf8.ValidString(text) {
			little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
			forms = append(forms, little, big)
		}
		for _, form := range forms {
			if got := numbered(t, iotest.OneByteReader(strings.NewReader(form))); !slices.Equal(got, want) {
				t.Errorf("%q reads as %q, and not as %q", form, got, want)
			}
		}
	})
}
