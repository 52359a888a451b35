package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
)

// A schedule's payload is the one value that has no schema, and whose key order and digits must
// stay. So it is written as JSON first, and passes through the decoding of the rest as one text.

// payloadTag marks that text. A tag that YAML does not know leaves a scalar as it is.
const payloadTag = "!payload"

func quotePayloads(root *yaml.Node) error {
	list := memberOf(root, "schedules")
	if list == nil {
		return nil
	}
	for i, entry := range (*list).Content {
		payload := memberOf(entry, "payload")
		if payload == nil {
			continue
		}
		var text bytes.Buffer
		w := payloadWriter{jsontext.NewEncoder(&text), fmt.Sprintf("schedules[%d].payload", i)}
		if err := w.write(*payload); err != nil {
			if refuse.As(err) == nil {
				err = refuse.Invalid(w.field, "cannot be written as JSON: each key must be text, and be there once")
			}
			return err
		}
		*payload = &yaml.Node{Kind: yaml.ScalarNode, Tag: payloadTag, Value: string(bytes.TrimSpace(text.Bytes())), Line: (*payload).Line}
	}
	return nil
}

func unquotePayload(quoted json.RawMessage) (json.RawMessage, error) {
	var text string
	if quoted == nil {
		return nil, nil
	} else if json.Unmarshal(quoted, &text) != nil || !json.Valid([]byte(text)) {
		return nil, refuse.Invalid("payload", "must be written in the schedule itself, or in another schedule that it is merged from")
	}
	return json.RawMessage(text), nil
}

// memberOf returns the place of a mapping's value, or nil.
func memberOf(mapping *yaml.Node, key string) **yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return &mapping.Content[i+1]
		}
	}
	return nil
}

type payloadWriter struct {
	*jsontext.Encoder
	field string
}

func (w payloadWriter) write(node *yaml.Node) error {
	switch {
	case w.OutputOffset() > limit.Payload || w.StackDepth() > limit.JSONDepth: // aliases can make a short file endless
		return refuse.Invalid(w.field, "is over %d bytes, or nested more than %d deep", limit.Payload, limit.JSONDepth)
	case node.Kind == yaml.AliasNode:
		return w.write(node.Alias)
	case node.Kind == yaml.MappingNode:
		return w.writeAll(jsontext.BeginObject, node.Content, jsontext.EndObject)
	case node.Kind == yaml.SequenceNode:
		return w.writeAll(jsontext.BeginArray, node.Content, jsontext.EndArray)
	}
	return w.writeScalar(node)
}

func (w payloadWriter) writeAll(begin jsontext.Token, nodes []*yaml.Node, end jsontext.Token) error {
	err := w.WriteToken(begin)
	for i := 0; i < len(nodes) && err == nil; i++ {
		err = w.write(nodes[i])
	}
	if err != nil {
		return err
	}
	return w.WriteToken(end)
}

// writeScalar takes for a number only what JSON would, so 007 and +15550100 stay text.
func (w payloadWriter) writeScalar(node *yaml.Node) error {
	inside, before := w.StackIndex(w.StackDepth())
	switch tag, isKey := node.ShortTag(), inside == '{' && before%2 == 0; {
	case tag == "!!merge":
		return refuse.Invalid(w.field, "cannot merge with <<; write its keys out")
	case isKey:
	case tag == "!!null":
		return w.WriteToken(jsontext.Null)
	case tag == "!!bool":
		value, _ := strconv.ParseBool(node.Value)
		return w.WriteToken(jsontext.Bool(value))
	case (tag == "!!int" || tag == "!!float" || node.Style == 0) && json.Valid([]byte(node.Value)): // to YAML, a plain 1e999 is text
		return w.WriteValue(jsontext.Value(node.Value))
	}
	text, err := expand(node.Value, w.field)
	if err != nil {
		return err
	}
	return w.WriteToken(jsontext.String(text))
}
