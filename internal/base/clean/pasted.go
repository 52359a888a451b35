package clean

import (
	"strings"
	"unicode"
)

// Blank reports whether r is white space or an invisible character, such as a zero-width space.
func Blank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// Trim removes the blanks that come along when a value is pasted.
func Trim(s string) string { return strings.TrimFunc(s, Blank) }

// Unquote is Trim that also removes a pair of quotes, which Docker's --env-file leaves around a value.
func Unquote(s string) string {
	s = Trim(s)
	if len(s) >= 2 && s[0] == s[len(s)-1] && (s[0] == '"' || s[0] == '\'') {
		return Trim(s[1 : len(s)-1])
	}
	return s
}
