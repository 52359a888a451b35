package clean_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/reknock/reknock/internal/base/clean"
)

func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !strings.ContainsRune("\n\t\u200c\u200d", r)
}

// runeByRune is Text without its short cuts.
func runeByRune(s string, size int) string {
	var text []byte
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		if steers(r) {
			r = utf8.RuneError
		}
		if len(text)+utf8.RuneLen(r) > size {
			break
		}
		text = utf8.AppendRune(text, r)
	}
	return string(text)
}

func FuzzTextKeepsAllThatIsSafeAndFits(f *testing.F) {
	for _, seed := range []string{"a\r\n\tb", "\x1b[2J\u202e\U000e0001", "ééééé", strings.Repeat("\r\n", 9), "abc" + strings.Repeat("\x80", 20), "id 7 of a@b.c"} {
		f.Add(seed, uint8(7))
	}
	f.Fuzz(func(t *testing.T, s string, most uint8) {
		size := int(most)
		if got, want := clean.Text(s, size), runeByRune(s, size); got != want {
			t.Errorf("Text(%q, %d) = %q, want %q", s, size, got, want)
		}
		if line := clean.Line(s, size); line != runeByRune(line, size) || strings.ContainsAny(line, "\n\t") || strings.Contains(line, "  ") {
			t.Errorf("Line(%q, %d) = %q", s, size, line)
		}
		if folded := clean.Fold(s); folded != runeByRune(folded, 200) || strings.ContainsAny(folded, "0123456789\n") {
			t.Errorf("Fold(%q) = %q", s, folded)
		}
		if want := !strings.ContainsFunc(s, steers) && !strings.ContainsAny(s, "\n\t\ufffd"); clean.Printable(s) != want {
			t.Errorf("Printable(%q) should be %v", s, want)
		}
	})
}

func FuzzJSONMeansTheSameAndSteersNothing(f *testing.F) {
	for _, seed := range []string{"{\r\n\t\"a\": [1]}", "\"\u202e\x7f\U000e0001\xff\"", "\"\\\\\u2028\"", "\"\\ud800\u00ad\"", "\x1b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		shown := clean.JSON(payload)
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, steers) {
			t.Errorf("%q shows as %q", payload, shown)
		}
		var want, got any
		if json.Unmarshal([]byte(payload), &want) == nil && (json.Unmarshal([]byte(shown), &got) != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("%q shows as %q, which means something else", payload, shown)
		}
	})
}

func FuzzMaskLeavesNoAddressAndNoLongNumber(f *testing.F) {
	f.Add("to ", " failed")
	f.Add("1", "@\xff")
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, private := range []string{"lovelace@example", "5550100"} {
			if got := clean.Mask(before + private + after); strings.Contains(got, private) {
				t.Errorf("it leaves %q", got)
			}
		}
	})
}
