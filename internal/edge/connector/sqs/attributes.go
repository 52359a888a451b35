package sqs

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/sqs/message"
)

const (
	// mostNeeded counts those of Reknock's headers that go before an event's: the key and the mark.
	mostNeeded = 2
	// restHeader has, as a JSON object, the headers that SQS has no room for or would refuse.
	restHeader = connector.OwnPrefix + "headers"
)

// attributes is those of a message on its way to or from SQS.
type attributes message.Attributes

func allowed(h connector.Header) bool {
	return message.IsName(h.Name) && !message.IsReserved(h.Name) && message.IsText(h.Value)
}

// add reports whether SQS takes the header, and has room for it.
func (a *attributes) add(h connector.Header) bool {
	fits := allowed(h) && len(a.Values) < message.MostAttributes
	if fits {
		a.Values[h.Name] = message.Attribute{Type: "String", Text: &h.Value}
	}
	return fits
}

// fill adds headers to the attributes that a message came with, which keep their places.
func (a *attributes) fill(m connector.Outgoing, own []connector.Header) {
	needed := own[:min(mostNeeded, len(own))]
	var lesser []connector.Header
	for _, h := range a.yieldTo(m, own) {
		if slices.Contains(needed, h) {
			a.add(h)
		} else {
			lesser = append(lesser, h)
		}
	}
	others, room := slices.Concat(m.Headers, connector.EventHeaders(a.Rest), lesser), message.MostAttributes-len(a.Values)
	if len(others) > room || slices.ContainsFunc(others, func(h connector.Header) bool { return !allowed(h) }) {
		room-- // for the rest
	}
	rest := map[string]string{}
	for _, h := range others {
		if room > 0 && a.add(h) {
			room--
		} else {
			rest[h.Name] = h.Value
		}
	}
	if len(rest) > 0 {
		text, _ := json.Marshal(rest, json.Deterministic(true)) // headers are UTF-8
		a.add(connector.Header{Name: restHeader, Value: nonCharacters.Replace(string(text))})
	}
}

// nonCharacters escapes the two that JSON leaves as they are, and SQS refuses.
var nonCharacters = strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`)

// unpack returns what a worker is to see of a message that has just been received. It leaves only what is to be sent on.
func (a *attributes) unpack() map[string]string {
	headers := map[string]string{}
	if rest := (map[string]string{}); json.Unmarshal([]byte(aws.ToString(a.Values[restHeader].Text)), &rest) == nil {
		delete(a.Values, restHeader)
		maps.Copy(headers, rest)
		a.Rest = rest
	}
	for name, value := range a.Values {
		headers[name] = aws.ToString(value.Text) + string(value.Bytes)
	}
	maps.DeleteFunc(a.Values, func(name string, _ message.Attribute) bool { return strings.HasPrefix(name, connector.OwnPrefix) })
	return headers
}

// yieldTo gives the places of reserved attributes to Reknock's headers of the same names. It returns those that have no place yet.
func (a *attributes) yieldTo(m connector.Outgoing, own []connector.Header) (left []connector.Header) {
	had := maps.Clone(a.Values)
	maps.DeleteFunc(a.Values, func(name string, _ message.Attribute) bool { return m.Reserved(name) })
	for _, h := range own {
		if _, was := had[h.Name]; !was {
			left = append(left, h)
		} else if m.Reserved(h.Name) {
			a.add(h)
		}
	}
	return left
}
