package client

import (
	"encoding/json"
	"slices"
	"unicode/utf8"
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
	return withMember(data, name, value), nil
}

func withMember(object []byte, name string, value []byte) []byte {
	object = slices.Grow(object[:len(object)-1], len(name)+len(value)+len(`,"":}`))
	if len(object) > 1 {
		object = append(object, ',')
	}
	return append(append(append(object, `"`+name+`":`...), value...), '}')
}

// marshalList writes {"name":[items…]}.
func marshalList[T any](name string, items []T, one func(T) ([]byte, error)) (_ []byte, err error) {
	elements, size := make([][]byte, len(items)), 64 // for the name, and for one more member
	for i, item := range items {
		if elements[i], err = one(item); err != nil {
			return nil, err
		}
		size += len(elements[i]) + 1
	}
	data := append(make([]byte, 0, size), `{"`+name+`":[`...)
	for i, element := range elements {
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
	if err := checkHeaders(e.Headers); err != nil {
		return nil, err
	}
	payload := e.Payload
	e.Payload = nil
	return marshalWithChecked(fields(e), "payload", payload)
}

// checkHeaders refuses bytes that encoding/json would replace without a word.
func checkHeaders(headers map[string]string) error {
	for name, value := range headers {
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return invalid("headers", "must be UTF-8 text; send binary data in base64")
		}
	}
	return nil
}

// MarshalJSON writes the correction with its payload's bytes unchanged.
func (c Correction) MarshalJSON() ([]byte, error) {
	type fields Correction
	payload := c.Payload
	c.Payload = nil
	return marshalWithChecked(fields(c), "payload", payload)
}

// marshalWithChecked is marshalWith for a caller's bytes, which could close the object and add fields of their own.
func marshalWithChecked(v any, name string, value []byte) ([]byte, error) {
	if len(value) == 0 {
		return nil, invalid(name, "is missing; give it any JSON value, such as null")
	} else if !json.Valid(value) {
		return nil, invalid(name, "is not JSON")
	}
	return marshalWith(v, name, value)
}

func marshalWithOptional(v any, name string, value []byte) ([]byte, error) {
	if len(value) == 0 {
		return json.Marshal(v)
	}
	return marshalWithChecked(v, name, value)
}

// MarshalJSON writes the batch with its payloads' bytes unchanged.
func (b Batch) MarshalJSON() ([]byte, error) {
	return marshalList("events", b.Events, Event.MarshalJSON)
}

// MarshalJSON writes the request with its payloads' bytes unchanged.
func (r ImportRequest) MarshalJSON() ([]byte, error) {
	data, err := marshalList("items", r.Items, func(letter DeadLetter) ([]byte, error) {
		if err := checkHeaders(letter.Headers); err != nil {
			return nil, err
		}
		payload := letter.Payload
		letter.Payload = nil
		return marshalWithChecked(letter, "payload", payload)
	})
	if err != nil {
		return nil, err
	}
	reason, err := json.Marshal(r.Reason)
	return withMember(data, "reason", reason), err
}

// MarshalJSON writes the report with its result's bytes unchanged.
func (r FinishRequest) MarshalJSON() ([]byte, error) {
	type fields FinishRequest
	result := r.Result
	r.Result = nil
	return marshalWithOptional(fields(r), "result", result)
}

// MarshalJSON writes the effect with its result's bytes unchanged.
func (e Effect) MarshalJSON() ([]byte, error) {
	type fields Effect
	return marshalWithOptional(fields{State: e.State}, "result", e.Result)
}

// MarshalJSON writes the ack with its result's bytes unchanged.
func (a Ack) MarshalJSON() ([]byte, error) {
	type fields Ack
	result := a.Result
	a.Result = nil
	return marshalWithOptional(fields(a), "result", result)
}

// MarshalJSON writes the answer with its result's bytes unchanged.
func (r DeliveryResult) MarshalJSON() ([]byte, error) {
	type fields DeliveryResult
	result := r.Result
	r.Result = nil
	return marshalWithOptional(fields(r), "result", result)
}
