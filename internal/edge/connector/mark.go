package connector

import (
	"fmt"
	"path"
	"strings"

	"github.com/reknock/reknock/internal/rules/delivery"
)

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
