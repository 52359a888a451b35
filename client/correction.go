package client

import "encoding/json"

// Version is a delivery as somebody has seen it.
type Version struct {
	DeliveryID string `json:"delivery_id"`
	Revision   string `json:"revision" minLength:"1" doc:"As a list gave it. If it is another by now, the item is refused as wrong_state."`
}

// RevealRequest asks for the payloads of dead deliveries.
type RevealRequest struct {
	Items []Version `json:"items" minItems:"1" maxItems:"1000"`
	Action
}

// RevealedPayload answers an item of a RevealRequest.
type RevealedPayload struct {
	Payload json.RawMessage `json:"payload,omitzero" doc:"Its bytes, exactly."`
	Error   *Error          `json:"error,omitzero" doc:"In the place of payload."`
}

// RevealedPayloads answers a RevealRequest.
type RevealedPayloads struct {
	Items []RevealedPayload `json:"items" doc:"For the first of the request's, in order: as many as 4 MiB hold. Ask again for the rest."`
}

// MarshalJSON writes the answer with its payloads' bytes unchanged.
func (r RevealedPayloads) MarshalJSON() ([]byte, error) {
	return marshalList("items", r.Items, func(item RevealedPayload) ([]byte, error) {
		return marshalWithOptional(RevealedPayload{Error: item.Error}, "payload", item.Payload)
	})
}

// CorrectRequest gives dead deliveries payloads of their own.
type CorrectRequest struct {
	ID    string       `json:"id" doc:"Names the correction, in letters, digits, '.', '_' and '-'. A delivery that has had it is not corrected again."`
	Items []NewPayload `json:"items" minItems:"1" maxItems:"1000"`
	Action
}

// NewPayload is an item of a CorrectRequest.
type NewPayload struct {
	Version
	Payload json.RawMessage `json:"payload,omitzero" required:"true" doc:"Any JSON value, up to 1 MiB. Its bytes are kept exactly."`
}

// MarshalJSON writes the request with its payloads' bytes unchanged.
func (r CorrectRequest) MarshalJSON() ([]byte, error) {
	data, err := marshalList("items", r.Items, func(item NewPayload) ([]byte, error) {
		return marshalWithChecked(item.Version, "payload", item.Payload)
	})
	if err != nil {
		return nil, err
	}
	id, _ := json.Marshal(r.ID) // strings always encode
	reason, _ := json.Marshal(r.Reason)
	return withMember(withMember(data, "id", id), "reason", reason), nil
}

// CorrectResult answers an item of a CorrectRequest. Without an error, the delivery has the correction.
type CorrectResult struct {
	Duplicate bool   `json:"duplicate,omitzero" doc:"It had it before."`
	Error     *Error `json:"error,omitzero"`
}
