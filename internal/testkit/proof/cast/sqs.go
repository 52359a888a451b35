package cast

import (
	"fmt"
	"strings"
	"time"

	"github.com/reknock/reknock/internal/testkit/proof/checker"
)

// This file has the clients of SQS: a producer, consumers, and one who clears the dead-letter queue.

const sqsTarget = "AmazonSQS."

// declareSQS creates a standard or a FIFO queue, with its dead-letter queue.
func (a *actor) declareSQS(set func(route string, request any)) {
	suffix := oneOf(a, "", ".fifo")
	a.inbox, a.deadLetters = checker.SQSQueues+"inbox"+suffix, checker.SQSQueues+"dead"+suffix
	attributes := map[string]string{"FifoQueue": fmt.Sprint(suffix != ""), "VisibilityTimeout": oneOf(a, "1", "2")}
	set(sqsTarget+"CreateQueue", map[string]any{"QueueName": a.deadLetters, "Attributes": attributes})
	attributes["RedrivePolicy"] = fmt.Sprintf(`{"deadLetterTargetArn":"arn:aws:sqs:us-east-1:0:%s","maxReceiveCount":%d}`, a.deadLetters, 1+a.dice.IntN(3))
	set(sqsTarget+"CreateQueue", map[string]any{"QueueName": a.inbox, "Attributes": attributes})
}

// send repeats a message whose answer it has missed, as the SDKs do.
func (a *actor) send() {
	a.pause(800 * time.Millisecond)
	m := checker.SQSRequest{QueueURL: a.inbox, MessageBody: oneOf(a, string(a.payload()), " <"+Secret+"> é "+a.name())}
	if strings.HasSuffix(a.inbox, ".fifo") {
		m.GroupID, m.DeduplicationID = oneOf(a, "a", "b"), a.name()
	}
	a.act(sqsTarget+"SendMessage", m)
	if a.chance(0.1) {
		a.act(sqsTarget+"SendMessage", m)
	}
}

func (a *actor) receive(queue string) {
	a.pause(5 * time.Millisecond)
	var answer checker.SQSAnswer
	request := checker.SQSRequest{QueueURL: queue, MaxNumberOfMessages: 1 + a.dice.IntN(3), WaitTimeSeconds: 3, AttributeNames: []string{"All"}}
	if a.insist(sqsTarget+"ReceiveMessage", request, &answer) != nil {
		a.pause(time.Second)
	}
	for _, m := range answer.Messages {
		a.handle(checker.SQSRequest{QueueURL: queue, ReceiptHandle: m.ReceiptHandle})
	}
}

func (a *actor) handle(m checker.SQSRequest) {
	change := m
	switch {
	case a.slips(0.15):
		return // it fails, which it has no way to say
	case a.slips(0.2):
		change.VisibilityTimeout = new(0)
		a.act(sqsTarget+"ChangeMessageVisibility", change)
		return
	case a.slips(0.1):
		change.VisibilityTimeout = new(3)
		a.act(sqsTarget+"ChangeMessageVisibility", change)
		a.pause(3 * time.Second)
	case a.slips(0.08):
		a.pause(3 * time.Second) // most likely past its visibility timeout
	}
	a.act(sqsTarget+"DeleteMessage", m)
}
