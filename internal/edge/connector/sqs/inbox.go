package sqs

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/sqs/message"
)

const (
	// Both are the most that SQS allows.
	perCall     = 10
	pollSeconds = 20
	// briefSeconds is a long poll too. Only that asks all of a queue's servers, and so can tell that it is empty.
	briefSeconds = 2
	// A message is hidden for so long when it is received, whatever the queue's own timeout, and for so long at each Extend.
	receivedSeconds = 10
	extendedSeconds = 30
)

type inbox struct {
	*conn
	from     *string
	setAside string
	dlq      bool
	idle     bool
}

func (d driver) Subscribe(ctx context.Context, s connector.Subscription) (connector.Inbox, error) {
	return d.open(ctx, s, false)
}

func (d driver) OpenDLQ(ctx context.Context, s connector.Subscription) (connector.Inbox, error) {
	return d.open(ctx, s, true)
}

func (d driver) open(ctx context.Context, s connector.Subscription, dlq bool) (_ connector.Inbox, err error) {
	in := &inbox{setAside: s.SetAside, dlq: dlq}
	if in.conn, err = d.dial(ctx); err != nil {
		return nil, err
	}
	in.from, err = in.url(ctx, s.From)
	return in, err
}

func (in *inbox) Fetch(ctx context.Context, most int) (fetched []connector.Incoming, _ error) {
	request := &sqs.ReceiveMessageInput{
		QueueUrl: in.from, MaxNumberOfMessages: int32(min(most, perCall)), WaitTimeSeconds: briefSeconds, VisibilityTimeout: receivedSeconds,
		MessageAttributeNames: []string{"All"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	}
	if in.idle && !in.dlq { // only now, since until a poll has answered nobody knows the source's health or its backlog
		request.WaitTimeSeconds = pollSeconds
	}
	received, err := in.ReceiveMessage(ctx, request)
	if err != nil {
		return nil, judge(err)
	}
	in.idle = len(received.Messages) == 0
	for _, m := range received.Messages {
		fetched = append(fetched, in.incoming(&m))
	}
	return fetched, nil
}

func (in *inbox) incoming(m *types.Message) connector.Incoming {
	read := connector.Incoming{
		ID: aws.ToString(m.MessageId), Body: []byte(aws.ToString(m.Body)), SentAt: timeOf(m, "SentTimestamp"), Handle: m,
	}
	a := attributesOf(m)
	read.Headers = a.unpack()
	if message.IsFIFO(*in.from) { // in a standard queue, a group is a tenant
		read.OrderKey = a.Group
	}
	if in.dlq {
		read.Death = in.deathOf(m)
		if len(a.Values) >= message.MostAttributes {
			read.Unfit = "it has all ten attributes that SQS allows, which leaves no room for the one that it would be known by if it died again"
		}
	} else if read.OrderKey != "" {
		a.Group = "" // it goes on as the order key
	}
	read.Attributes, _ = json.Marshal(a) // it came as JSON
	return read
}

func (in *inbox) deathOf(m *types.Message) connector.Death {
	receives, _ := strconv.Atoi(m.Attributes["ApproximateReceiveCount"])
	death := connector.Death{Class: "max_receives", Count: receives - 1, First: timeOf(m, "ApproximateFirstReceiveTimestamp")} // less the present receive
	if source, err := arn.Parse(m.Attributes["DeadLetterQueueSourceArn"]); err == nil {
		death.Origin = (*in.from)[:strings.LastIndex(*in.from, "/")+1] + source.Resource // the two are in one account and region
	}
	return death
}

func attributesOf(m *types.Message) attributes {
	a := attributes{Values: map[string]message.Attribute{}, Group: m.Attributes["MessageGroupId"], XRay: m.Attributes["AWSTraceHeader"]}
	for name, value := range m.MessageAttributes {
		a.Values[name] = message.Attribute{Type: aws.ToString(value.DataType), Text: value.StringValue, Bytes: value.BinaryValue}
	}
	return a
}

func timeOf(m *types.Message, name string) time.Time {
	millis, err := strconv.ParseInt(m.Attributes[name], 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

func receiptOf(m connector.Incoming) *string { return m.Handle.(*types.Message).ReceiptHandle }

// Extend lets a failure pass. The message may then be received once more, and its id makes that harmless.
func (in *inbox) Extend(ctx context.Context, all []connector.Incoming) {
	for batch := range slices.Chunk(all, perCall) {
		request := &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: in.from}
		for i, m := range batch {
			entry := types.ChangeMessageVisibilityBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: receiptOf(m), VisibilityTimeout: extendedSeconds}
			request.Entries = append(request.Entries, entry)
		}
		_, _ = in.ChangeMessageVisibilityBatch(ctx, request)
	}
}

// Ack passes over a receipt that SQS no longer takes, since no second try could mend that. The message comes again, as a duplicate.
func (in *inbox) Ack(ctx context.Context, all []connector.Incoming) error {
	for batch := range slices.Chunk(all, perCall) {
		request := &sqs.DeleteMessageBatchInput{QueueUrl: in.from}
		for i, m := range batch {
			request.Entries = append(request.Entries, types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: receiptOf(m)})
		}
		deleted, err := in.DeleteMessageBatch(ctx, request)
		if err != nil {
			return judge(err)
		}
		for _, failed := range deleted.Failed {
			if code := aws.ToString(failed.Code); code != "ReceiptHandleIsInvalid" && code != "InvalidParameterValue" {
				return fmt.Errorf("SQS did not delete one: %s", code)
			}
		}
	}
	return nil
}

func (in *inbox) Oldest(ctx context.Context) (time.Time, error) {
	return connector.NowIfAny(in.size(ctx, in.from))
}

func (in *inbox) CountSetAside(ctx context.Context) (n int, _ error) {
	url, err := in.url(ctx, in.setAside)
	if err == nil {
		n, err = in.size(ctx, url)
	}
	if connector.ClassOf(err) == connector.ClassUnroutable {
		return 0, nil
	}
	return n, err
}

func (c *conn) size(ctx context.Context, url *string) (int, error) {
	const name = types.QueueAttributeNameApproximateNumberOfMessages
	found, err := c.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: url, AttributeNames: []types.QueueAttributeName{name}})
	if err != nil {
		return 0, judge(err)
	}
	return strconv.Atoi(found.Attributes[string(name)])
}
