package rabbitmq

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/internal/edge/connector"
)

// counters are the headers in which a quorum queue says how often it has handed a message out.
var counters = []string{"x-delivery-count", "x-acquired-count"}

// tallies begin the headers in which the broker and Reknock count a message's failures. One that is sent on starts afresh.
var tallies = append([]string{"x-death", "x-first-death-", "x-last-death-", connector.OwnPrefix}, counters...)

// routes are the headers that would take a message to other queues once more.
var routes = []string{"CC", "BCC"}

// sendsOn reports whether a header belongs to the message, and not to its way through a broker.
func sendsOn(name string) bool {
	return !slices.Contains(routes, name) && !slices.ContainsFunc(tallies, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// incoming keeps a routing key, if it is given one, for the message to be sent on under.
func incoming(d *amqp.Delivery, routingKey *string) connector.Incoming {
	handedBack, _ := d.Headers[counters[0]].(int64)
	m := connector.Incoming{
		ID: d.MessageId, Body: d.Body, SentAt: d.Timestamp, Headers: textHeaders(d), HandedBack: d.Redelivered && handedBack > 0, Handle: d,
	}
	p := copyOf(d)
	maps.DeleteFunc(p.Headers, func(name string, _ any) bool { return !sendsOn(name) })
	var err error
	if m.Attributes, err = encode(p, routingKey); err != nil {
		m.Unfit = "its headers cannot be stored: " + err.Error()
	} else if d.Headers[unreadableHeader] != nil {
		m.Unfit = "its headers are too large or too deeply nested for an AMQP client; they are in " + unreadableHeader
	}
	return m
}

// copyOf returns a message as it was published, but for its routes and counters.
func copyOf(d *amqp.Delivery) amqp.Publishing {
	headers := amqp.Table{}
	maps.Copy(headers, d.Headers)
	for _, name := range slices.Concat(routes, counters) {
		delete(headers, name)
	}
	return amqp.Publishing{
		Headers: headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, Priority: d.Priority, CorrelationId: d.CorrelationId,
		ReplyTo: d.ReplyTo, Expiration: d.Expiration, MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId,
		AppId: d.AppId, Body: d.Body,
	}
}

// wayIn returns as headers the exchange that a message came through, and its routing key. Consumers may dispatch on those.
func wayIn(d *amqp.Delivery) map[string]string {
	if d.Exchange == "" {
		return nil
	}
	return map[string]string{"amqp-exchange": d.Exchange, "amqp-routing-key": d.RoutingKey}
}

// textHeaders has the properties too, as far as they are set.
func textHeaders(d *amqp.Delivery) map[string]string {
	headers := map[string]string{
		"amqp-content-type": d.ContentType, "amqp-content-encoding": d.ContentEncoding, "amqp-correlation-id": d.CorrelationId, "amqp-reply-to": d.ReplyTo,
		"amqp-expiration": d.Expiration, "amqp-message-id": d.MessageId, "amqp-type": d.Type, "amqp-user-id": d.UserId, "amqp-app-id": d.AppId,
	}
	maps.DeleteFunc(headers, func(_, value string) bool { return value == "" })
	if d.Priority > 0 {
		headers["amqp-priority"] = textOf(d.Priority)
	}
	if !d.Timestamp.IsZero() {
		headers["amqp-timestamp"] = textOf(d.Timestamp)
	}
	maps.Copy(headers, wayIn(d))
	for name, value := range d.Headers {
		if !slices.Contains(counters, name) {
			headers[name] = textOf(value)
		}
	}
	return headers
}

// textOf writes a table or an array as JSON.
func textOf(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case []byte:
		return string(v)
	case float64: // how a client in JavaScript may send a whole number
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.UTC().Format(time.RFC3339)
	case amqp.Decimal:
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Scale)), nil)
		return new(big.Rat).SetFrac(big.NewInt(int64(v.Value)), unit).FloatString(int(v.Scale))
	case amqp.Table, []any:
		text, _ := json.Marshal(asJSON(v), json.Deterministic(true)) // all of it is made to be JSON
		return string(text)
	}
	return fmt.Sprint(value)
}

func asJSON(value any) any {
	switch v := value.(type) {
	case nil:
		return nil
	case amqp.Table:
		object := map[string]any{}
		for name, item := range v {
			object[connector.AsText(name)] = asJSON(item)
		}
		return object
	case []any:
		var items []any
		for _, item := range v {
			items = append(items, asJSON(item))
		}
		return items
	case string, []byte:
		return connector.AsText(textOf(v))
	}
	if literal := jsontext.Value(textOf(value)); literal.IsValid() { // a number or a bool, and no time or NaN
		return literal
	}
	return textOf(value)
}
