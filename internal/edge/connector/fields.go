package connector

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// Field is a header of a Kafka record, or a field of a Redis entry. Both are any bytes, in order, and a name may come twice.
// Its tags are the stored format.
type Field struct {
	Name  []byte `json:"name"`
	Value []byte `json:"value"`
	Null  bool   `json:"null,omitzero"`
}

// LastOfEach returns fields as Incoming.Headers.
func LastOfEach(fields []Field) map[string]string {
	headers := make(map[string]string, len(fields))
	for _, f := range fields {
		headers[string(f.Name)] = string(f.Value)
	}
	return headers
}

// Fields returns all that goes beside the body of a message, given the fields among its Attributes.
func (m Outgoing) Fields(stored []Field) []Field {
	fields := slices.DeleteFunc(stored, func(f Field) bool { return m.Reserved(string(f.Name)) })
	for _, h := range slices.Concat(m.Headers, m.Own) {
		fields = append(fields, Field{Name: []byte(h.Name), Value: []byte(h.Value)})
	}
	return fields
}

// ReadAttributes decodes them into a driver's own type. If there are none it leaves that as it is.
func (m Outgoing) ReadAttributes(into any) error {
	if m.Attributes != nil && json.Unmarshal(m.Attributes, into) != nil {
		return Refusal(delivery.Permanent, ClassBadPayload, "its stored attributes cannot be read")
	}
	return nil
}
