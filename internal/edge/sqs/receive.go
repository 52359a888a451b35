package sqs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/sqs/message"
	"github.com/reknock/reknock/internal/rules/delivery"
)

type receiveRequest struct {
	ofQueue
	MaxNumberOfMessages, VisibilityTimeout, WaitTimeSeconds *int
	AttemptID                                               *string `json:"ReceiveRequestAttemptId"`
	// The first is the older name of the second.
	AttributeNames, MessageSystemAttributeNames []string
	MessageAttributeNames                       []string
}

type receiveAnswer struct {
	Messages []received `json:",omitempty"`
}

type received struct {
	MessageID              string `json:"MessageId"`
	ReceiptHandle          string
	Body                   string
	MD5OfBody              string
	Attributes             map[string]string `json:",omitempty"`
	MessageAttributes      attributes        `json:",omitempty"`
	MD5OfMessageAttributes string            `json:",omitzero"`
}

func (d *door) receiveMessage(ctx context.Context, c call, in receiveRequest) (answer receiveAnswer, _ error) {
	q, err := d.recent(ctx, c, in.ofQueue)
	if err != nil {
		return answer, err
	}
	receive, err := in.translate(q)
	if err != nil {
		return answer, err
	}
	messages, err := d.Dispatcher.Receive(ctx, c.Who, receive, c.Place)
	for _, m := range messages {
		answer.Messages = append(answer.Messages, in.show(c, q, m))
	}
	return answer, err
}

func (in *receiveRequest) translate(q *catalog.Description) (dispatch.Receive, error) {
	r := dispatch.Receive{Queue: q.Name, Sources: q.Sources, Most: *cmp.Or(in.MaxNumberOfMessages, new(1)), Wait: q.SQS.Wait.Std(), Visibility: visibilityOf(&q.QueueSettings).Std()}
	err := cmp.Or(checkRange("MaxNumberOfMessages", r.Most, 1, mostEntries), checkID("ReceiveRequestAttemptId", in.AttemptID))
	if n := in.WaitTimeSeconds; n != nil {
		r.Wait, err = span(*n).Std(), cmp.Or(err, checkRange("WaitTimeSeconds", *n, 0, seconds(limit.SQSWait)))
	}
	if n := in.VisibilityTimeout; n != nil {
		r.Visibility, err = span(*n).Std(), cmp.Or(err, checkVisibility(*n))
	}
	if message.IsFIFO(q.Name) {
		r.Runs, r.RequestID = true, *cmp.Or(in.AttemptID, new(""))
	}
	return r, err
}

func checkVisibility(n int) error {
	return checkRange("VisibilityTimeout", n, 0, seconds(limit.MaxLease))
}

func (in *receiveRequest) show(c call, q *catalog.Description, m dispatch.Message) received {
	body, plain := connector.BodyOf(m.Payload)
	if !plain && !message.IsText(string(body)) { // binary stays wrapped
		body = m.Payload
	}
	var kept message.Attributes
	if stored := connector.KeptAttributes(message.Kind, m.Attributes); stored != nil {
		_ = json.Unmarshal(stored, &kept) // without them, the headers are still there
	}
	r := received{MessageID: m.EventID, ReceiptHandle: m.Handle, Body: string(body), MD5OfBody: md5Of(body)}
	if len(in.MessageAttributeNames) > 0 {
		r.MessageAttributes = attributesOf(kept.Values, m.Headers).keep(in.MessageAttributeNames)
		r.MD5OfMessageAttributes = r.MessageAttributes.md5()
	}
	if asked := slices.Concat(in.AttributeNames, in.MessageSystemAttributeNames); len(asked) > 0 {
		r.Attributes = systemAttributes(c, q, m.Delivery, kept)
		maps.DeleteFunc(r.Attributes, func(name, value string) bool {
			return value == "" || !slices.Contains(asked, name) && !slices.Contains(asked, "All")
		})
	}
	return r
}

// systemAttributes has "" for those that a message lacks.
func systemAttributes(c call, q *catalog.Description, d *delivery.Delivery, kept message.Attributes) map[string]string {
	millis := func(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 10) }
	all := map[string]string{
		"SenderId":                         account,
		"SentTimestamp":                    millis(d.FirstSeenAt),
		"ApproximateReceiveCount":          strconv.Itoa(d.Receives()),
		"ApproximateFirstReceiveTimestamp": millis(cmp.Or(d.Budget.Since, d.FinishedAt)),
		"MessageGroupId":                   d.Tenant,
		traceHeader:                        kept.XRay,
	}
	if message.IsFIFO(q.Name) { // a native event may have neither a group nor a deduplication id, and consumers count on both
		all["MessageGroupId"] = cmp.Or(d.OrderKey, d.EventID)
		all["MessageDeduplicationId"] = cmp.Or(kept.DeduplicationID, d.EventID)
		all["SequenceNumber"] = sequenceNumber(d.ID)
	}
	if d.Queue != q.Name {
		all["DeadLetterQueueSourceArn"] = c.arnOf(d.Queue)
	}
	return all
}
