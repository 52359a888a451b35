package sqs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/sqs/message"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// outgoing is a message as it is sent.
type outgoing struct {
	entry
	MessageBody             text
	DelaySeconds            *int
	MessageAttributes       attributes
	MessageSystemAttributes attributes
	GroupID                 *string `json:"MessageGroupId"`
	DeduplicationID         *string `json:"MessageDeduplicationId"`
}

type sendRequest struct {
	ofQueue
	outgoing
}

type sent struct {
	ID                           string `json:"Id,omitzero"`
	MessageID                    string `json:"MessageId"`
	MD5OfMessageBody             string
	MD5OfMessageAttributes       string `json:",omitzero"`
	MD5OfMessageSystemAttributes string `json:",omitzero"`
	SequenceNumber               string `json:",omitzero"`
}

func (d *door) sendMessage(ctx context.Context, c call, in sendRequest) (none sent, _ error) {
	q, err := d.recent(ctx, c, in.ofQueue)
	if err != nil {
		return none, err
	}
	in.ID = ""
	answers, refusals, err := d.send(ctx, c, q, []outgoing{in.outgoing})
	if err != nil {
		return none, err
	}
	return answers[0], refusals[0]
}

func (d *door) sendMessageBatch(ctx context.Context, c call, in batchRequest[outgoing]) (answer batchAnswer[sent], _ error) {
	q, err := d.recent(ctx, c, in.ofQueue)
	if err := cmp.Or(err, checkBatch(in.Entries, "SendMessageBatchRequestEntry"), checkBatchSize(in.Entries.first)); err != nil {
		return answer, err
	}
	c.Who.Owe(in.Entries.count - 1)
	answers, refusals, err := d.send(ctx, c, q, in.Entries.first)
	if err == nil && !slices.ContainsFunc(refusals, func(err error) bool { return client.CodeOf(err) != client.CodeOverloaded }) {
		return answer, refusals[0] // the SDKs retry a whole call, and no single entry
	}
	for i := range answers {
		answer.note(in.Entries.first[i].entry, answers[i], d.translate(c.request, refusals[i]))
	}
	return answer, err
}

func checkBatchSize(batch []outgoing) error {
	bytes := 0
	for i := range batch {
		bytes += batch[i].size()
	}
	if bytes > limit.Payload {
		return batchTooLong.with("Batch requests cannot be longer than %d bytes. You have sent %d bytes.", limit.Payload, bytes)
	}
	return nil
}

// send returns an answer or a refusal for each message. An error is about them all.
func (d *door) send(ctx context.Context, c call, q *catalog.Description, batch []outgoing) (answers []sent, refusals []error, _ error) {
	answers, refusals = make([]sent, len(batch)), make([]error, len(batch))
	messages, places := make([]publish.Message, 0, len(batch)), make([]int, 0, len(batch))
	for i := range batch {
		if err := batch[i].checkComplete(q); err != nil {
			return nil, nil, err
		}
		var m publish.Message
		if m, refusals[i] = batch[i].translate(c, q); refusals[i] == nil {
			messages, places = append(messages, m), append(places, i)
		}
	}
	results, err := d.Publisher.Send(ctx, c.Who, q.Name, messages)
	if err != nil {
		return nil, nil, err
	}
	for i, result := range results {
		if place := places[i]; result.Error != nil {
			refusals[place] = result.Error
		} else {
			answers[place] = batch[place].answer(q, result.Published)
		}
	}
	return answers, refusals, nil
}

func (m *outgoing) size() int { return len(m.MessageBody) + m.MessageAttributes.size() }

// checkComplete finds the faults for which SQS refuses a whole batch.
func (m *outgoing) checkComplete(q *catalog.Description) error {
	switch {
	case !message.IsFIFO(q.Name):
	case m.GroupID == nil:
		return missing("MessageGroupId")
	case m.DeduplicationID == nil && !q.SQS.ContentDeduplication:
		return invalidParameter.with("The queue should either have ContentBasedDeduplication enabled or MessageDeduplicationId provided explicitly")
	}
	return nil
}

func (m *outgoing) check(q *catalog.Description) error {
	const notForQueue = "The request include parameter that is not valid for this queue type."
	delay := *cmp.Or(m.DelaySeconds, new(0))
	switch most := mostBytes(q.SQS); {
	case m.MessageBody == "":
		return missing("MessageBody")
	case m.size() > most:
		return invalidParameter.with("One or more parameters are invalid. Reason: Message must be shorter than %d bytes.", most)
	case !message.IsText(string(m.MessageBody)):
		return invalidContents.with("The message has a character outside #x9 | #xA | #xD | #x20 to #xD7FF | #xE000 to #xFFFD | #x10000 to #x10FFFF.")
	case message.IsFIFO(q.Name) && delay != 0:
		return invalid("DelaySeconds", delay, notForQueue)
	case !message.IsFIFO(q.Name) && m.DeduplicationID != nil:
		return invalid("MessageDeduplicationId", *m.DeduplicationID, notForQueue)
	}
	return cmp.Or(
		checkRange("DelaySeconds", delay, 0, seconds(limit.SQSDelay)),
		checkID("MessageGroupId", m.GroupID),
		checkID("MessageDeduplicationId", m.DeduplicationID),
		m.MessageAttributes.check(),
		m.MessageSystemAttributes.checkSystem(),
	)
}

func mostBytes(s client.SQSSettings) int { return cmp.Or(s.MaxMessageSize, limit.Payload) }

func seconds[Span ~int64](d Span) int { return int(time.Duration(d) / time.Second) }

func span(seconds int) client.Duration { return client.Duration(time.Duration(seconds) * time.Second) }

func checkID(parameter string, id *string) error {
	if id != nil && !message.IsID(*id) {
		return invalid(parameter, *id, parameter+" can only include alphanumeric and punctuation characters. 1 to 128 in length.")
	}
	return nil
}

func (m *outgoing) translate(c call, q *catalog.Description) (p publish.Message, err error) {
	if err := m.check(q); err != nil {
		return p, err
	}
	p.Payload, p.Headers, p.Delay = connector.PayloadOf([]byte(m.MessageBody)), m.MessageAttributes.headers(), q.SQS.Delay
	p.Traceparent, p.Tracestate = cmp.Or(delivery.NewTrace(p.Headers["traceparent"], p.Headers["tracestate"]), c.Trace()).Parts()
	kept := message.Attributes{XRay: cmp.Or(string(m.MessageSystemAttributes[traceHeader].StringValue), c.xRay())}
	if message.IsFIFO(q.Name) {
		kept.DeduplicationID = m.deduplicationID()
		p.OrderKey, p.Key = *m.GroupID, kept.DeduplicationID
		if q.SQS.DeduplicationScope == byGroup {
			p.Key += " " + p.OrderKey
		}
	} else {
		p.Tenant = *cmp.Or(m.GroupID, new(""))
		if m.DelaySeconds != nil {
			p.Delay = span(*m.DelaySeconds)
		}
	}
	if kept.XRay != "" || kept.DeduplicationID != "" || !m.MessageAttributes.plain() {
		kept.Values = m.MessageAttributes.toStore()
		p.Attributes, err = encodeKept(kept)
	}
	return p, err
}

// xRay is the trace that the SDKs put on a request by themselves.
func (c call) xRay() string {
	if header := c.request.Header.Get("X-Amzn-Trace-Id"); len(header) <= limit.Trace && message.IsText(header) {
		return header
	}
	return ""
}

func encodeKept(kept message.Attributes) (string, error) {
	encoded, err := json.Marshal(kept, json.Deterministic(true))
	if err != nil {
		return "", err
	}
	return connector.KeepAttributes(message.Kind, encoded)
}

func (m *outgoing) deduplicationID() string {
	if m.DeduplicationID != nil {
		return *m.DeduplicationID
	}
	sum := sha256.Sum256([]byte(m.MessageBody))
	return hex.EncodeToString(sum[:])
}

func (m *outgoing) answer(q *catalog.Description, p *client.Published) sent {
	s := sent{
		ID: m.ID, MessageID: p.ID, MD5OfMessageBody: md5Of([]byte(m.MessageBody)),
		MD5OfMessageAttributes: m.MessageAttributes.md5(), MD5OfMessageSystemAttributes: m.MessageSystemAttributes.md5(),
	}
	if message.IsFIFO(q.Name) {
		id, _ := delivery.ParseID(p.Deliveries[0].ID)
		s.SequenceNumber = sequenceNumber(id)
	}
	return s
}

// sequenceNumber rises in the order in which the messages of a group were sent. Its fixed length lets it be compared as text too.
func sequenceNumber(id delivery.ID) string { return fmt.Sprintf("1%019d", int64(id)) }
