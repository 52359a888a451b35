package rabbitmq

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/internal/connector"
)

// copyOf returns a message as it was published, but for CC and BCC, which would route it to other queues once more.
func copyOf(d *amqp.Delivery) amqp.Publishing {
	headers := amqp.Table{}
	maps.Copy(headers, d.Headers)
	delete(headers, "CC")
	delete(headers, "BCC")
	return amqp.Publishing{
		Headers: headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, Priority: d.Priority, CorrelationId: d.CorrelationId,
		ReplyTo: d.ReplyTo, Expiration: d.Expiration, MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId,
		AppId: d.AppId, Body: d.Body,
	}
}

// tallies begin the headers in which the broker and Reknock count a message's failures. A redrive starts afresh.
var tallies = []string{"x-death", "x-first-death-", "x-last-death-", "x-delivery-count", "x-acquired-count", connector.OwnPrefix}

func deathOf(d *amqp.Delivery) (death connector.Death, err error) {
	p := copyOf(d)
	maps.DeleteFunc(p.Headers, func(name string, _ any) bool {
		return slices.ContainsFunc(tallies, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	entry := fatalEntry(d.Headers)
	count, _ := entry["count"].(int64)
	death.Origin, _ = entry["queue"].(string)
	death.Class, _ = entry["reason"].(string)
	death.First, _ = entry["time"].(time.Time) // of the first death in that queue for that reason
	death.Count = int(count)
	var routingKey *string
	if keys, _ := entry["routing-keys"].([]any); len(keys) > 0 { // the others are those of CC
		routingKey = new(fmt.Sprint(keys[0]))
	}
	death.Attributes, err = encode(p, routingKey)
	return death, err
}

// fatalEntry picks from x-death, which has the latest first. It passes over expiries if there is anything
// else, since a queue in which messages wait to expire is the usual way to delay a retry.
func fatalEntry(headers amqp.Table) (fatal amqp.Table) {
	entries, _ := headers["x-death"].([]any)
	for _, entry := range slices.Backward(entries) {
		if table, _ := entry.(amqp.Table); table != nil && (table["reason"] != "expired" || fatal == nil || fatal["reason"] == "expired") {
			fatal = table
		}
	}
	return fatal
}
