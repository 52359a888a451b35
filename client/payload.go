package client

import (
	"encoding/json"
	"errors"
)

// encoding/json compacts and escapes whatever a Marshaler returns, and that would
// change a payload's bytes. So a type that carries a payload writes itself, and
// everything between it and the wire calls its MarshalJSON directly.

func marshal(v any) ([]byte, error) {
	if m, ok := v.(json.Marshaler); ok {
		return m.MarshalJSON()
	}
	return json.Marshal(v)
}

// marshalWith writes the struct v with one more member, whose value is taken as it is.
func marshalWith(v any, name string, value []byte) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	data = data[:len(data)-1]
	if len(data) > 1 {
		data = append(data, ',')
	}
	data = append(append(data, `"`+name+`":`...), value...)
	return append(data, '}'), nil
}

// marshalList writes {"name":[items…]}.
func marshalList[T any](name string, items []T, one func(T) ([]byte, error)) ([]byte, error) {
	data := []byte(`{"` + name + `":[`)
	for i, item := range items {
		element, err := one(item)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			data = append(data, ',')
		}
		data = append(data, element...)
	}
	return append(data, "]}"...), nil
}

// MarshalJSON writes the event with its payload's bytes unchanged.
func (e Event) MarshalJSON() ([]byte, error) {
	type fields Event
	payload := e.Payload
	e.Payload = nil
	return marshalWithPayload(fields(e), payload)
}

// MarshalJSON writes the correction with its payload's bytes unchanged.
func (c Correction) MarshalJSON() ([]byte, error) {
	type fields Correction
	payload := c.Payload
	c.Payload = nil
	return marshalWithPayload(fields(c), payload)
}

func marshalWithPayload(v any, payload []byte) ([]byte, error) {
	// Unchecked bytes could close the object and add fields of their own.
	if !json.Valid(payload) {
		return nil, errors.New("the payload is not JSON")
	}
	return marshalWith(v, "payload", payload)
}

// MarshalJSON writes the batch with its payloads' bytes unchanged.
func (b Batch) MarshalJSON() ([]byte, error) {
	return marshalList("events", b.Events, Event.MarshalJSON)
}

// MarshalJSON writes the leases with their payloads' bytes unchanged.
func (l Leases) MarshalJSON() ([]byte, error) {
	return marshalList("items", l.Items, func(lease Lease) ([]byte, error) {
		payload := lease.Payload
		lease.Payload = nil
		return marshalWith(lease, "payload", payload)
	})
}
