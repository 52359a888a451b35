package sqs

import (
	"context"
	"errors"
	"net/http/httptrace"
	"regexp"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/connector"
	"github.com/reknock/reknock/internal/delivery"
)

// mostAttributes is the limit of SQS for one message.
const mostAttributes = 10

// attributes is all of a message but its body. Its tags, and those of attribute, are the stored format.
type attributes struct {
	Values map[string]attribute `json:"values"`
	Group  string               `json:"group,omitzero"`
	XRay   string               `json:"xray,omitzero"`
}

type attribute struct {
	Type  string  `json:"type"`
	Text  *string `json:"text,omitzero"`
	Bytes []byte  `json:"bytes,omitzero"`
}

func (a *attributes) addIfRoom(name, value string) {
	if _, has := a.Values[name]; !has && len(a.Values) < mostAttributes {
		a.Values[name] = attribute{Type: "String", Text: &value}
	}
}

var groupForm = regexp.MustCompile(`^[!-~]{1,128}$`)

// Send makes do with the first header for an adopted message, if the others make it too large: it did fit without any.
func (c *conn) Send(ctx context.Context, m connector.Outgoing) error {
	err := c.sendOutgoing(ctx, m)
	if connector.ClassOf(err) == connector.ClassTooLarge && m.Attributes != nil {
		m.Headers = m.Headers[:1]
		return c.sendOutgoing(ctx, m)
	}
	return err
}

func (c *conn) sendOutgoing(ctx context.Context, m connector.Outgoing) error {
	a := attributes{Values: map[string]attribute{}}
	if m.Attributes != nil && json.Unmarshal(m.Attributes, &a) != nil {
		return connector.Refusal(delivery.Permanent, connector.ClassBadPayload, "its stored attributes cannot be read")
	}
	if len(m.Body) == 0 || !utf8.Valid(m.Body) { // the SDK would change such bytes without a word
		return connector.Refusal(delivery.Permanent, connector.ClassBadPayload, "SQS takes only text, and this body is empty or binary")
	}
	for _, h := range m.Headers {
		a.addIfRoom(h.Name, h.Value)
	}
	if a.Group == "" && strings.HasSuffix(m.To, fifo) {
		if a.Group = m.OrderKey; !groupForm.MatchString(a.Group) {
			a.Group = delivery.EventDigest(a.Group)
		}
	}
	return c.send(ctx, m.To, string(m.Body), a, m.Copy)
}

// send gives a FIFO queue copyID, by which that drops a repeat for five minutes.
func (c *conn) send(ctx context.Context, queue, body string, a attributes, copyID string) (err error) {
	in := &sqs.SendMessageInput{MessageBody: &body, MessageAttributes: map[string]types.MessageAttributeValue{}}
	if in.QueueUrl, err = c.url(ctx, queue); err != nil {
		return err
	}
	for name, value := range a.Values {
		in.MessageAttributes[name] = types.MessageAttributeValue{DataType: &value.Type, StringValue: value.Text, BinaryValue: value.Bytes}
	}
	if a.Group != "" {
		in.MessageGroupId = &a.Group
	}
	if strings.HasSuffix(queue, fifo) {
		in.MessageDeduplicationId = &copyID
	}
	if a.XRay != "" {
		in.MessageSystemAttributes = map[string]types.MessageSystemAttributeValue{"AWSTraceHeader": {DataType: new("String"), StringValue: &a.XRay}}
	}
	var sent atomic.Bool
	_, err = c.SendMessage(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}), in)
	if err = judge(err); err != nil && sent.Load() {
		if _, answered := errors.AsType[*connector.Fault](err); !answered {
			return connector.MaybeSent(err)
		}
	}
	return err
}
