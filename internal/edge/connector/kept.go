package connector

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
)

// kept is how the attributes of a message are stored. Its tags are the stored format.
type kept struct {
	Kind       string         `json:"kind"`
	Origin     string         `json:"origin,omitzero"`
	Relayed    bool           `json:"relayed,omitzero"` // by a source, and not adopted
	Attributes jsontext.Value `json:"attributes"`
}

func (k kept) encode() (string, error) {
	if k.Attributes == nil {
		return "", nil
	}
	encoded, err := json.Marshal(k)
	if err != nil {
		return "", refuse.With(client.CodeInvalid, "its attributes cannot be stored")
	}
	return string(encoded), nil
}

// KeepAttributes returns how those of a message are stored, if it has come in the protocol of that kind of broker.
func KeepAttributes(kind string, attributes []byte) (string, error) {
	return kept{Kind: kind, Relayed: true, Attributes: attributes}.encode()
}

// KeptAttributes is the way back. It returns nil for those of another kind.
func KeptAttributes(kind, stored string) []byte { return decodeKept(kind, stored).Attributes }

func decodeKept(kind, stored string) (k kept) {
	if stored == "" || json.Unmarshal([]byte(stored), &k) != nil || k.Kind != kind {
		return kept{}
	}
	return k
}
