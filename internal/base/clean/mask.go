package clean

import (
	"encoding/json"
	"regexp"
)

// Masked stands where Mask has taken something out.
const Masked = "***"

var (
	// The @ may be escaped for a URL, JSON or HTML. The domain needs no dot, since a text may have been cut there.
	// An = is taken for a part of it only after a tag, so that to=ada@example.com keeps its name.
	emailAddress = regexp.MustCompile(`(?:"[^"\n]{1,64}"|(?:[\w.-]+\+[\w.-]*=)?[\pL\pM\pN!#$%&'*+^_{|}~.-]+)(?:@|%(?:25)?40|\\u0040|&#0?64;)(?:[\pL\pM\pN_-]+(?:\.[\pL\pM\pN_-]+)*|\[[^\]\s]+\])?`)
	// Seven digits are the shortest phone number. Between two of them may stand what people and URLs put there.
	longNumber = regexp.MustCompile(`(?:\+|%2[Bb])?\(?\p{Nd}(?:(?:[\pZ\p{Pd}\t.()/+_]|%2[089]){0,3}\p{Nd}){6,}`)
	// A label such as smtp_550 or meta:2018001 is a code, and its number nobody's.
	label = regexp.MustCompile(`^[A-Za-z][\w.:/-]*$`)
)

// Mask takes the e-mail addresses and the long numbers out of a text, such as those of phones, cards and accounts.
func Mask(text string) string {
	return longNumber.ReplaceAllLiteralString(emailAddress.ReplaceAllLiteralString(text, Masked), Masked)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// MaskJSON is Mask for the strings in valid JSON. Its numbers stay.
func MaskJSON(value string) string {
	return jsonString.ReplaceAllStringFunc(value, func(quoted string) string {
		var text string
		_ = json.Unmarshal([]byte(quoted), &text) // it is valid
		masked, _ := json.Marshal(Mask(text))
		return string(masked)
	})
}

// Class makes a failure's class of what a worker has given, in at most most bytes. Classes are in logs and metrics,
// and a message is easily put in the place of one, so what is no label is masked for everyone.
func Class(given string, most int) string {
	if class := Line(given, most); label.MatchString(class) {
		return class
	}
	return Line(Mask(Line(given, 2*most)), most) // so that the cut leaves no part of an address
}
