package connector

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
)

// Outgoing is a message to send.
type Outgoing struct {
	To, Exchange string
	// ID is the same on every attempt and redrive. Copy is the same only for messages of which one should arrive.
	ID, Copy string
	OrderKey string
	Body     []byte
	JSON     bool // the body is
	// Own is Reknock's headers, the most needed first: the key and the mark, or for an adopted message the mark and the key.
	Own []Header
	// Headers is EventHeaders. It is empty if there are Attributes.
	Headers []Header
	// Attributes are those of an Incoming that the same kind of broker gave.
	Attributes []byte
	// Adopted says that it goes back to where it died.
	Adopted bool
	// Patience returns a context that outlasts that of Send. It is for waiting until the other side confirms a message
	// that it already has, where to give up would only make a copy. holdUp is what is wrong meanwhile, or nil.
	Patience func(holdUp *Fault) context.Context
}

// Header is a name and a value.
type Header struct{ Name, Value string }

// OwnPrefix begins the names of Reknock's own headers, but for those that a standard names.
const OwnPrefix = "reknock-"

// IsOwn reports whether a name, in any case, is or could pass for that of one of Reknock's own headers.
func IsOwn(name string) bool {
	return hasOwnPrefix(name) || slices.Contains([]string{"idempotency-key", "traceparent", "tracestate"}, strings.ToLower(name))
}

func hasOwnPrefix(name string) bool { return strings.HasPrefix(strings.ToLower(name), OwnPrefix) }

// Reserved reports whether an attribute of that name must be left off.
// An adopted message keeps its idempotency-key and its trace, by which its consumer knows it.
func (m Outgoing) Reserved(name string) bool {
	return hasOwnPrefix(name) || !m.Adopted && IsOwn(name)
}

// EventHeaders returns those of an event that may be sent on, by name.
func EventHeaders(all map[string]string) (headers []Header) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !IsOwn(name) {
			headers = append(headers, Header{name, all[name]})
		}
	}
	return headers
}

// OwnHeaders returns what goes with a push to any target, the most needed first.
func OwnHeaders(push dispatch.Push) []Header {
	var receipt, deadline, priority string
	if push.Priority != 0 {
		priority = strconv.Itoa(push.Priority)
	}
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
		{"reknock-event-id", PercentEncode(push.EventID)},
		{"reknock-attempt", strconv.Itoa(push.Attempt)},
		{"reknock-topic", push.Topic},
		{"reknock-tenant", PercentEncode(push.Tenant)},
		{"reknock-deadline", deadline},
		{"reknock-priority", priority},
	}, func(h Header) bool { return h.Value == "" })
}

// PercentEncode leaves only letters, digits and -_.~ as they are.
func PercentEncode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func outgoing(push dispatch.Push, c Connector) Outgoing {
	to := push.Target.Connector
	m := Outgoing{To: to.To, Exchange: to.Exchange, OrderKey: cmp.Or(push.OrderKey, push.Key), Own: OwnHeaders(push), JSON: true}
	if push.Target.Settle == client.SettleByConsumer {
		m.ID, m.Copy = push.Receipt, push.Receipt
		m.Body, _ = json.Marshal(client.WakeUp{Receipt: push.Receipt, Queue: push.Queue, DeliveryID: push.DeliveryID}) // they are plain ASCII
		return m
	}
	m.ID, m.Copy = push.Key, push.Key+"."+strconv.Itoa(push.Round)
	m.Body, m.JSON = BodyOf(push.Payload)
	// To another kind of broker the attributes would mean nothing, so that gets them as text.
	if k := decodeKept(c.Kind, push.Attributes); k.Attributes != nil {
		m.Attributes, m.Adopted = k.Attributes, !k.Relayed
		if k.Origin != "" {
			m.To, m.Exchange = k.Origin, ""
		}
	} else {
		m.Headers = EventHeaders(push.Headers)
	}
	if c.hasDeadLetters() {
		sign := mark{push.Key, push.Round, fingerprint(string(m.Body)), fingerprint(m.Exchange + queueName(m.To))}
		m.Own = slices.Insert(m.Own, 1, Header{markHeader, sign.String()})
		if m.Adopted {
			slices.Reverse(m.Own[:2])
		}
	}
	return m
}
