package clean

import (
	"regexp"
	"strings"
)

// word is a run that may be one value: a number, a UUID, an address, an e-mail address.
var word = regexp.MustCompile(`\+?[\pL\pN_]+([-.@+][\pL\pN_]+)*`)

// Fold returns the beginning of an error's text with # for each word that has a digit or an @.
// Errors that differ only in their ids and numbers then read alike.
func Fold(text string) string {
	const read, kept = 1024, 200 // far more is read, since an id is longer than its #
	return cut(word.ReplaceAllStringFunc(Line(text, read), func(w string) string {
		if strings.ContainsAny(w, "0123456789@") {
			return "#"
		}
		return w
	}), kept)
}
