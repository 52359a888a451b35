package connector

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/dispatch"
)

// OwnPrefix begins the names of Reknock's own headers. A message that is adopted loses them.
const OwnPrefix = "reknock-"

// Headers returns what goes with a push to any target, the most needed first.
func Headers(push dispatch.Push) []Header {
	var receipt, deadline string
	if push.Target.Settle == client.SettleByConsumer {
		receipt = push.Receipt
	}
	if !push.Deadline.IsZero() {
		deadline = push.Deadline.String()
	}
	return slices.DeleteFunc([]Header{
		{"idempotency-key", push.Key},
		{"traceparent", push.Traceparent},
		{"tracestate", push.Tracestate},
		{"reknock-receipt", receipt},
		{"reknock-maybe-sent", strconv.FormatBool(push.MaybeSent)},
		{"reknock-event-id", strings.ReplaceAll(url.QueryEscape(push.EventID), "+", "%20")},
		{"reknock-attempt", strconv.Itoa(push.Attempt)},
		{"reknock-topic", push.Topic},
		{"reknock-deadline", deadline},
	}, func(h Header) bool { return h.Value == "" })
}

// kept is how the attributes of an adopted message are stored. Its tags are the stored format.
type kept struct {
	Kind       string         `json:"kind"`
	Origin     string         `json:"origin,omitzero"`
	Attributes jsontext.Value `json:"attributes"`
}

func outgoing(push dispatch.Push, c Connector) Outgoing {
	to := push.Target.Connector
	m := Outgoing{To: to.To, Exchange: to.Exchange, OrderKey: cmp.Or(push.OrderKey, push.Key), Headers: Headers(push), JSON: true}
	if push.Target.Settle == client.SettleByConsumer {
		m.ID, m.Copy = push.Receipt, push.Receipt
		m.Body, _ = json.Marshal(client.WakeUp{Receipt: push.Receipt, Queue: push.Queue, DeliveryID: push.DeliveryID}) // they are plain ASCII
		return m
	}
	m.ID, m.Copy = push.Key, push.Key+"."+strconv.Itoa(push.Round)
	m.Body, m.JSON = bodyOf(push.Payload)
	// After a move to another kind of broker, they would mean nothing.
	if k := (kept{}); json.Unmarshal([]byte(push.Attributes), &k) == nil && k.Kind == c.Kind {
		if m.Attributes = k.Attributes; k.Origin != "" {
			m.To, m.Exchange = k.Origin, ""
		}
	}
	if _, mayDie := c.Driver.(DeadLetterBroker); mayDie {
		sign := mark{push.Key, push.Round, fingerprint(string(m.Body)), fingerprint(m.Exchange + queueName(m.To))}
		m.Headers = slices.Insert(m.Headers, 0, Header{markHeader, sign.String()})
	}
	return m
}

const markHeader = OwnPrefix + "mark"

// mark lets a message that dies in the broker be known as its delivery. It also says what was sent and where to, since
// a consumer may copy headers to other messages, and an exchange may copy the message to other queues. Those are other work.
type mark struct {
	key         string
	round       int
	body, queue string
}

func (m mark) String() string { return fmt.Sprintf("%s.%d.%s.%s", m.key, m.round, m.body, m.queue) }

// markOn returns the mark of a dead letter, if it has one that is its own.
func markOn(in Incoming) (m mark, own bool) {
	n, _ := fmt.Sscanf(strings.ReplaceAll(in.header(markHeader), ".", " "), "%s %d %s %s", &m.key, &m.round, &m.body, &m.queue)
	return m, n == 4 && m.body == fingerprint(string(in.Body)) && (in.Death.Origin == "" || m.queue == fingerprint(queueName(in.Death.Origin)))
}

func fingerprint(text string) string { return delivery.EventDigest(text)[:8] }

// queueName is the same for the name of an SQS queue and for its URL.
func queueName(nameOrURL string) string {
	if strings.Contains(nameOrURL, "://") {
		return path.Base(nameOrURL)
	}
	return nameOrURL
}
