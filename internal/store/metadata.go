package store

import "github.com/go-json-experiment/json"

// Metadata is what travels beside an event's payload. It is guarded and erased like that.
type Metadata struct {
	Headers Headers
	// Attributes is JSON that only a connector reads: all of a broker's message but its body, with the types.
	Attributes string
}

// MetadataSize is in bytes.
func (m Metadata) MetadataSize() int { return len(m.Headers) + len(m.Attributes) }

// Headers is an event's, as a JSON object. It is empty for none.
type Headers string

// NewHeaders fails for text that is not UTF-8.
func NewHeaders(headers map[string]string) (Headers, error) {
	if len(headers) == 0 {
		return "", nil
	}
	encoded, err := json.Marshal(headers, json.Deterministic(true))
	return Headers(encoded), err
}

// Map returns nil for none.
func (h Headers) Map() (headers map[string]string) {
	if h != "" {
		_ = json.Unmarshal([]byte(h), &headers) // NewHeaders has written it
	}
	return headers
}

// checksum is that of the headers followed by the attributes.
func (m Metadata) checksum() int64 { return Checksum([]byte(string(m.Headers) + m.Attributes)) }

// HeadersOf returns those of a delivery's event.
func (v *View) HeadersOf(d *Delivery) (Headers, error) {
	var m Metadata
	var checksum int64
	_, err := v.one(`SELECT headers, attributes, metadata_checksum FROM events WHERE seq = $1`, []any{d.eventRow}, (*string)(&m.Headers), &m.Attributes, &checksum)
	if err == nil && m.checksum() != checksum {
		return "", ErrBadChecksum
	}
	return m.Headers, err
}
