// Package message has what the SQS door and the SQS connector both know of a message: what SQS allows in one, and how it is stored.
package message

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	// Kind is what attributes are stored under, so that either can send on those that the other has taken in.
	Kind = "sqs"
	// FIFO ends the name of a FIFO queue.
	FIFO = ".fifo"
	// MostAttributes is the limit of SQS for one message.
	MostAttributes = 10
)

// Attributes is all of a message but its body. Its tags, and those of Attribute, are the stored format.
type Attributes struct {
	Values          map[string]Attribute `json:"values"`
	Rest            map[string]string    `json:"rest,omitempty"` // headers that SQS had no room for
	Group           string               `json:"group,omitzero"`
	XRay            string               `json:"xray,omitzero"`
	DeduplicationID string               `json:"deduplication_id,omitzero"`
}

// Attribute has either text or bytes.
type Attribute struct {
	Type  string  `json:"type"`
	Text  *string `json:"text,omitzero"`
	Bytes []byte  `json:"bytes,omitzero"`
}

var nameForm = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

// IsName reports whether an attribute's name is well-formed.
func IsName(name string) bool { return len(name) <= 256 && nameForm.MatchString(name) }

// IsReserved reports whether AWS keeps an attribute's name for itself.
func IsReserved(name string) bool {
	prefix, _, dotted := strings.Cut(name, ".")
	return dotted && (strings.EqualFold(prefix, "aws") || strings.EqualFold(prefix, "amazon"))
}

// IsText reports whether a body or a value is not empty, and has only the characters of XML.
func IsText(text string) bool {
	refused := func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff }
	return text != "" && utf8.ValidString(text) && !strings.ContainsFunc(text, refused)
}

// IsID reports whether text can be the id of a group, a deduplication or a receive.
func IsID(text string) bool {
	return text != "" && len(text) <= 128 && !strings.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' })
}

// IsFIFO reports whether a queue's name or URL is that of a FIFO queue.
func IsFIFO(queue string) bool { return strings.HasSuffix(queue, FIFO) }
