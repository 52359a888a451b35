package sqs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/connector"
)

const (
	// Both are the most that SQS allows.
	perCall     = 10
	pollSeconds = 20
	// briefSeconds is a long poll too. Only that asks all of a queue's servers, and so can tell that it is empty.
	briefSeconds = 2
)

type inbox struct {
	*conn
	from     *string
	setAside string
	dlq      bool
	polled   bool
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
		QueueUrl: in.from, MaxNumberOfMessages: int32(min(most, perCall)), WaitTimeSeconds: pollSeconds,
		MessageAttributeNames: []string{"All"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	}
	if in.dlq || !in.polled { // until the first has answered, nobody knows the health of the source
		request.WaitTimeSeconds, in.polled = briefSeconds, true
	}
	received, err := in.ReceiveMessage(ctx, request)
	if err != nil {
		return nil, judge(err)
	}
	for _, m := range received.Messages {
		fetched = append(fetched, in.incoming(&m))
	}
	return fetched, nil
}

func (in *inbox) incoming(m *types.Message) connector.Incoming {
	read := connector.Incoming{
		ID: aws.ToString(m.MessageId), Body: []byte(aws.ToString(m.Body)), SentAt: timeOf(m, "SentTimestamp"), Headers: map[string]string{}, Handle: m,
	}
	for name, value := range m.MessageAttributes {
		read.Headers[name] = aws.ToString(value.StringValue) + string(value.BinaryValue)
	}
	if strings.HasSuffix(*in.from, fifo) { // in a standard queue, a group is a tenant
		read.OrderKey = m.Attributes["MessageGroupId"]
	}
	if in.dlq {
		read.Death, read.Unfit = in.deathOf(m)
	}
	return read
}

func (in *inbox) deathOf(m *types.Message) (death connector.Death, unfit string) {
	receives, _ := strconv.Atoi(m.Attributes["ApproximateReceiveCount"])
	death = connector.Death{Class: "max_receives", Count: receives - 1, First: timeOf(m, "ApproximateFirstReceiveTimestamp")} // one was this
	if source, err := arn.Parse(m.Attributes["DeadLetterQueueSourceArn"]); err == nil {
		death.Origin = (*in.from)[:strings.LastIndex(*in.from, "/")+1] + source.Resource // the two are in one account and region
	}
	a := attributesOf(m)
	maps.DeleteFunc(a.Values, func(name string, _ attribute) bool { return strings.HasPrefix(name, connector.OwnPrefix) })
	if len(a.Values) >= mostAttributes {
		unfit = "it has all ten attributes that SQS allows, which leaves no room for the one that it would be known by if it died again"
	}
	death.Attributes, _ = json.Marshal(a) // it came as JSON
	return death, unfit
}

func attributesOf(m *types.Message) attributes {
	a := attributes{Values: map[string]attribute{}, Group: m.Attributes["MessageGroupId"], XRay: m.Attributes["AWSTraceHeader"]}
	for name, value := range m.MessageAttributes {
		a.Values[name] = attribute{aws.ToString(value.DataType), value.StringValue, value.BinaryValue}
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

func (in *inbox) Ack(ctx context.Context, all []connector.Incoming) error {
	for batch := range slices.Chunk(all, perCall) {
		request := &sqs.DeleteMessageBatchInput{QueueUrl: in.from}
		for i, m := range batch {
			entry := types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.Handle.(*types.Message).ReceiptHandle}
			request.Entries = append(request.Entries, entry)
		}
		if deleted, err := in.DeleteMessageBatch(ctx, request); err != nil {
			return judge(err)
		} else if len(deleted.Failed) > 0 {
			return fmt.Errorf("SQS did not delete a message: %s", aws.ToString(deleted.Failed[0].Code))
		}
	}
	return nil
}

func (in *inbox) SetAside(ctx context.Context, m connector.Incoming, why string) error {
	plain := attributesOf(m.Handle.(*types.Message))
	explained := plain
	explained.Values = maps.Clone(plain.Values)
	explained.addIfRoom(connector.ErrorHeader, why)
	err := in.send(ctx, in.setAside, string(m.Body), explained, m.ID)
	if connector.ClassOf(err) == connector.ClassUnroutable && !strings.Contains(in.setAside, "://") {
		if err = in.createSetAside(ctx); err == nil {
			err = in.send(ctx, in.setAside, string(m.Body), explained, m.ID)
		}
	}
	if connector.ClassOf(err) == connector.ClassTooLarge { // the reason counts towards the size
		err = in.send(ctx, in.setAside, string(m.Body), plain, m.ID)
	}
	return err
}

func (in *inbox) createSetAside(ctx context.Context) error {
	settings := map[string]string{"MessageRetentionPeriod": "1209600"} // the most: 14 days
	if strings.HasSuffix(in.setAside, fifo) {
		settings["FifoQueue"] = "true"
	}
	_, err := in.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &in.setAside, Attributes: settings})
	return judge(err)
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
