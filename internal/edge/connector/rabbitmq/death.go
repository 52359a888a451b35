package rabbitmq

import (
	"fmt"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/internal/edge/connector"
)

// deadLetter is incoming for a message of a dead-letter queue.
func deadLetter(d *amqp.Delivery) connector.Incoming {
	entry := fatalEntry(d.Headers)
	var routingKey *string
	if keys, _ := entry["routing-keys"].([]any); len(keys) > 0 { // the others are those of CC
		routingKey = new(fmt.Sprint(keys[0]))
	}
	m := incoming(d, routingKey)
	count, _ := entry["count"].(int64)
	m.Death.Origin, _ = entry["queue"].(string)
	m.Death.Class, _ = entry["reason"].(string)
	m.Death.First, _ = entry["time"].(time.Time) // of the first death in that queue for that reason
	m.Death.Count = int(count)
	return m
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
