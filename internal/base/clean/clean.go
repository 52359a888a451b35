// Package clean makes text from outside safe to store and to show.
package clean

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Text returns s as valid UTF-8 of at most size bytes. Line breaks and tabs
// stay; anything else that could steer a terminal becomes U+FFFD.
func Text(s string, size int) string {
	// Cleaning at most halves a text, so what lies further out cannot be kept.
	s = strings.ReplaceAll(s[:min(len(s), 2*size+utf8.UTFMax)], "\r\n", "\n")
	return cut(strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || !hidden(r) {
			return r
		}
		return utf8.RuneError
	}, s), size)
}

// Line is Text with each run of white space folded into one space.
func Line(s string, size int) string {
	return Text(strings.Join(strings.Fields(s), " "), size)
}

// Printable reports whether s shows as what it is. U+FFFD does not: it stands
// where a decoder met broken text, so two different ids could both become it.
func Printable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return hidden(r) || r == utf8.RuneError })
}

// JSON writes what would not show, or could steer a terminal, as the escapes that mean the same.
func JSON(payload string) string {
	var text strings.Builder
	for _, r := range strings.ReplaceAll(payload, "\r", "") { // in JSON it can only be white space
		if r == '\n' || r == '\t' || Printable(string(r)) {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	return text.String()
}

func hidden(r rune) bool {
	const nonJoiner, joiner = '\u200c', '\u200d' // ordinary in Persian and in emoji
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	return r != nonJoiner && r != joiner && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// cut expects valid UTF-8.
func cut(s string, size int) string {
	if len(s) <= size {
		return s
	}
	for size > 0 && !utf8.RuneStart(s[size]) {
		size--
	}
	return s[:size]
}
