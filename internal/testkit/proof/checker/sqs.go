package checker

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
)

// The rules in this file are about the clients of SQS, who see neither leases nor states.

// SQSQueues begins the names of their queues.
const SQSQueues = "sqs-"

func (r *record) isMessage() bool { return strings.HasPrefix(r.Queue, SQSQueues) }

// SQSRequest has the members of all their actions.
type SQSRequest struct {
	QueueURL                             string   `json:"QueueUrl"`
	GroupID                              string   `json:"MessageGroupId,omitzero"`
	DeduplicationID                      string   `json:"MessageDeduplicationId,omitzero"`
	MessageBody, ReceiptHandle           string   `json:",omitzero"`
	MaxNumberOfMessages, WaitTimeSeconds int      `json:",omitzero"`
	VisibilityTimeout                    *int     `json:",omitzero"`
	AttributeNames                       []string `json:",omitzero"`
}

// SQSAnswer is that to a send or to a receive.
type SQSAnswer struct {
	SQSMessage
	Messages []SQSMessage
}

// SQSMessage is one that was received.
type SQSMessage struct {
	ID                  string `json:"MessageId"`
	ReceiptHandle, Body string
	Attributes          map[string]string
}

type sqsCall struct {
	verdict
	SQSRequest
	messageID string // of a send that was answered
}

// receipt is one time that a message was received, and what was then done with its handle.
type receipt struct {
	SQSMessage
	seen             time.Time
	behind           []SQSMessage // those before it in the same answer
	deletes, changes []sqsCall
}

func (r *receipt) ofDeadLetter() bool { return r.Attributes["DeadLetterQueueSourceArn"] != "" }

func (c *check) readSQS(e *exchange) {
	answer := parse[SQSAnswer](e.answer)
	call := sqsCall{e.verdict(nil), parse[SQSRequest](e.request), answer.ID}
	r := c.receipts[call.ReceiptHandle]
	switch {
	case call.MessageBody != "":
		c.sends = append(c.sends, call)
	case r == nil:
		c.actions = append(c.actions, action{verdict: call.verdict, Reason: "received from dead-letter queue " + call.QueueURL})
	case call.VisibilityTimeout != nil:
		r.changes = append(r.changes, call)
	default:
		r.deletes = append(r.deletes, call)
		c.actions = append(c.actions, action{verdict: call.verdict, Reason: "deleted from dead-letter queue " + call.QueueURL})
	}
	for i, m := range answer.Messages {
		c.receipts[m.ReceiptHandle] = &receipt{SQSMessage: m, seen: e.answered, behind: answer.Messages[:i]}
	}
}

// sent wants a record of each message that was accepted, one only for a deduplication id, and none that nobody sent.
func (c *check) sent() {
	possible, first := map[string]bool{}, map[string]string{}
	for i, s := range c.sends {
		key := s.DeduplicationID
		if key == "" {
			key = strconv.Itoa(i)
		}
		if !s.refused {
			possible[key] = true
		}
		if !s.accepted {
			continue
		} else if c.deliveryOf(s.messageID, s.QueueURL) == nil {
			c.figures.Lost++
			c.fault(Loss, "message %s was accepted, and is gone", s.messageID)
		} else if id, known := first[key]; known && id != s.messageID {
			c.fault(Phantom, "the deduplication id %s was accepted as %s and as %s", key, id, s.messageID)
		}
		first[key] = s.messageID
	}
	if n := count(c.records, (*record).isMessage); n > len(possible) {
		c.fault(Phantom, "there are %d messages, and %d at most were sent", n, len(possible))
	}
}

// received wants each body as it was sent, each attempt to have had one consumer, and a group to keep its order.
func (c *check) received() {
	had := map[string]bool{}
	for _, m := range c.receipts {
		own, known := find(c.sends, func(s sqsCall) bool { return s.messageID == m.ID })
		if known && own.MessageBody != m.Body || !slices.ContainsFunc(c.sends, func(s sqsCall) bool { return !s.refused && s.MessageBody == m.Body }) {
			c.fault(Altered, "message %s had the body %s", m.ID, m.Body)
		} else if len(c.byEvent[m.ID]) == 0 {
			c.fault(Loss, "message %s was received, and is gone", m.ID)
		}
		attempt := m.ID + " for time " + m.Attributes["ApproximateReceiveCount"]
		if had[attempt] {
			c.fault(Overlap, "two consumers had message %s", attempt)
		}
		had[attempt] = true
		if !m.ofDeadLetter() {
			c.inOrder(m)
		}
	}
}

// inOrder wants what was ahead of a message in its group to have ended, or to come before it in the same answer.
func (c *check) inOrder(m *receipt) {
	firstTry, _ := find(c.sends, func(s sqsCall) bool { return s.MessageBody == m.Body })
	for _, s := range c.sends {
		ahead := c.deliveryOf(s.messageID, s.QueueURL)
		if ahead == nil || slices.ContainsFunc(m.behind, func(b SQSMessage) bool { return b.ID == s.messageID }) {
			continue
		}
		if s.GroupID != "" && s.GroupID == firstTry.GroupID && firstTry.sent.After(s.answered) && m.seen.Before(ahead.inLineUntil()) {
			c.fault(Order, "message %s was received while %s was ahead of it", m.ID, ahead)
		}
	}
}

// deleted wants a message to have ended as its consumers said, and each to have had it for as long as it asked.
func (c *check) deleted(r *record) {
	attempts := slices.DeleteFunc(slices.Clone(r.History), func(a client.Attempt) bool { return a.Outcome == released })
	asked := false
	for _, m := range c.receipts {
		if m.ID != r.EventID {
			continue
		}
		done, accepted := find(m.deletes, func(d sqsCall) bool { return d.accepted })
		n, _ := strconv.Atoi(m.Attributes["ApproximateReceiveCount"])
		a, next := item(attempts, n-1), item(attempts, n)
		asked = asked || len(m.deletes) > 0 && (m.ofDeadLetter() && r.State == client.StateDismissed || isAck(a.Outcome))
		switch {
		case accepted && (m.ofDeadLetter() || a.Attempt == r.Attempts) && r.State != client.StateDelivered && r.State != client.StateDismissed:
			c.fault(Revived, "%s was deleted, and is %s", r, r.State)
		case m.ofDeadLetter():
		case accepted && next.StartedAt.Std().After(done.answered) && next.Attempt == a.Attempt+1:
			c.fault(Revived, "%s was deleted, and then received again", r)
		case a.Outcome == leaseExpired && len(m.changes) == 0 && a.FinishedAt.Std().Before(a.StartedAt.Std().Add(r.queue.Lease.Std())):
			c.fault(Overlap, "attempt %d of %s ended before its visibility timeout", a.Attempt, r)
		}
	}
	if !asked && r.State != client.StateDead {
		c.fault(Loss, "%s is %s, and nobody deleted it", r, r.State)
	}
}
