package publish

import (
	"cmp"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

// NewMetadata checks what is to be stored beside a payload. Its refusals quote no value.
func NewMetadata(headers map[string]string, attributes string) (store.Metadata, error) {
	if err := cmp.Or(refuse.UnlessFew("headers", len(headers), limit.EventHeaders), checkNames(headers)); err != nil {
		return store.Metadata{}, err
	}
	encoded, err := store.NewHeaders(headers)
	switch {
	case err != nil:
		err = refuse.Invalid("headers", "has a value that is not UTF-8; send binary data in base64")
	case len(encoded) > limit.HeaderBytes:
		err = refuse.Field(client.CodeTooLarge, "headers", "takes %d bytes, and may take %d at most; put large values into the payload", len(encoded), limit.HeaderBytes)
	case len(attributes) > limit.Attributes:
		err = refuse.With(client.CodeTooLarge, "its attributes take %d bytes, and may take %d at most", len(attributes), limit.Attributes)
	}
	return store.Metadata{Headers: encoded, Attributes: attributes}, err
}

func checkNames(headers map[string]string) error {
	for name := range headers {
		if name == "" || refuse.UnlessID("", name) != nil {
			return refuse.Invalid("headers", "has a name that is not 1 to %d bytes of printable UTF-8", limit.ID)
		}
	}
	return nil
}
