package connector

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// Incoming is a message as its broker has it.
type Incoming struct {
	// ID is the broker's, if it has one, and is the same each time that the message is received.
	ID       string
	OrderKey string
	Body     []byte
	// Headers is what a worker is to see of its attributes. Names and values may be any bytes.
	Headers map[string]string
	// HeadersInBody says that Body has them all, so that they serve only to find an id and the like.
	HeadersInBody bool
	// Attributes is JSON, with all but the body that it takes to send the message on to the same kind of broker.
	Attributes []byte
	SentAt     time.Time // if the broker says
	// HandedBack says that the broker of a LimitedInbox has counted that against it. Its limit is unknown, so once more may be too often.
	HandedBack bool
	// Unfit is why it cannot be taken in, if the Inbox can tell.
	Unfit string
	Death Death
	// Handle is the Inbox's own.
	Handle any
}

// Death is what a broker says of a dead letter. Any of it may be missing.
type Death struct {
	Origin string // the queue that it died in
	Class  string
	Count  int
	First  time.Time // of its failures
}

func (in Incoming) unfit() error {
	if in.Unfit != "" {
		return refuse.With(client.CodeInvalid, "%s", in.Unfit)
	}
	return nil
}

// header ignores case, unless the name is there as it is given.
func (in Incoming) header(name string) string {
	value, exact := in.Headers[name]
	if name == "" {
		return ""
	}
	for other := range in.Headers {
		if !exact && strings.EqualFold(other, name) {
			value = max(value, in.Headers[other])
		}
	}
	return value
}

// eventHeaders makes text of whatever is not.
func (in Incoming) eventHeaders() map[string]string {
	if in.HeadersInBody {
		return nil
	}
	headers := make(map[string]string, len(in.Headers))
	for name, value := range in.Headers {
		name = AsID("", name)
		if name == "" {
			name = "unnamed"
		}
		headers[name] = AsText(value)
	}
	return headers
}

// AsText wraps bytes that are not UTF-8, as it would a body.
func AsText(value string) string {
	if utf8.ValidString(value) {
		return value
	}
	return string(Wrap([]byte(value)))
}

// AsID stands in a digest for a name that is too long or is not text.
func AsID(prefix, name string) string {
	if refuse.UnlessID("", prefix+name) != nil {
		return prefix + "sha256-" + delivery.EventDigest(name)
	}
	return prefix + name
}
