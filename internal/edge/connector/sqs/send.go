package sqs

import (
	"context"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/sqs/message"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// Send makes do with the first of Reknock's headers if the others make a message too large that SQS has taken before.
func (c *conn) Send(ctx context.Context, m connector.Outgoing) error {
	err := c.sendOutgoing(ctx, m, m.Own)
	if connector.ClassOf(err) == connector.ClassTooLarge && m.Attributes != nil {
		return c.sendOutgoing(ctx, m, m.Own[:1])
	}
	return err
}

func (c *conn) sendOutgoing(ctx context.Context, m connector.Outgoing, own []connector.Header) error {
	a := attributes{Values: map[string]message.Attribute{}}
	if err := m.ReadAttributes(&a); err != nil {
		return err
	}
	if len(m.Body) == 0 || !utf8.Valid(m.Body) { // the SDK would change such bytes without a word
		return connector.Refusal(delivery.Permanent, connector.ClassBadPayload, "SQS takes only text, and this body is empty or binary")
	}
	a.fill(m, own)
	if message.IsFIFO(m.To) && (a.Group == "" || !m.Adopted) {
		a.Group = m.OrderKey
		if !message.IsID(a.Group) {
			a.Group = delivery.EventDigest(a.Group)
		}
	}
	return c.send(ctx, m.To, string(m.Body), a, m.Copy)
}

// SetAside implements connector.BrokerConn.
func (c *conn) SetAside(ctx context.Context, queue string, m connector.Incoming, why string) error {
	plain, explained := attributesOf(m.Handle.(*types.Message)), attributesOf(m.Handle.(*types.Message))
	delete(explained.Values, connector.ErrorHeader)
	explained.add(connector.Header{Name: connector.ErrorHeader, Value: why})
	err := c.send(ctx, queue, string(m.Body), explained, m.ID)
	if connector.ClassOf(err) == connector.ClassUnroutable && !strings.Contains(queue, "://") {
		if err = c.createSetAside(ctx, queue); err == nil {
			err = c.send(ctx, queue, string(m.Body), explained, m.ID)
		}
	}
	if connector.ClassOf(err) == connector.ClassTooLarge { // the reason counts towards the size
		err = c.send(ctx, queue, string(m.Body), plain, m.ID)
	}
	return err
}

func (c *conn) createSetAside(ctx context.Context, queue string) error {
	settings := map[string]string{"MessageRetentionPeriod": "1209600"} // the most: 14 days
	if message.IsFIFO(queue) {
		settings["FifoQueue"] = "true"
	}
	_, err := c.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &queue, Attributes: settings})
	return judge(err)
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
	if message.IsFIFO(queue) {
		in.MessageDeduplicationId = &copyID
	}
	if a.XRay != "" {
		in.MessageSystemAttributes = map[string]types.MessageSystemAttributeValue{"AWSTraceHeader": {DataType: new("String"), StringValue: &a.XRay}}
	}
	var sent atomic.Bool
	_, err = c.SendMessage(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}), in)
	if err = judge(err); err != nil && sent.Load() && !connector.Answered(err) {
		return connector.MaybeSent(err)
	}
	return err
}
