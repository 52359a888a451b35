package sqs_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// sendInGroups puts each body into the group of its first letter.
func (r *rig) sendInGroups(queue, bodies string) (numbers []string) {
	r.Helper()
	for body := range strings.FieldsSeq(bodies) {
		numbers = append(numbers, *r.send(queue, body, inGroup(body[:1], body)).SequenceNumber)
	}
	return numbers
}

func most(n int32) func(*sqs.ReceiveMessageInput) {
	return func(in *sqs.ReceiveMessageInput) { in.MaxNumberOfMessages = n }
}

func (r *rig) receives(queue, want string, options ...func(*sqs.ReceiveMessageInput)) []types.Message {
	r.Helper()
	messages := r.receive(queue, options...)
	if got := strings.Join(bodies(messages), " "); got != want {
		r.Fatalf("received %q, want %q", got, want)
	}
	return messages
}

func TestAGroupKeepsItsOrderAndHoldsOnlyItself(t *testing.T) {
	run(t, func(r *rig) {
		q := r.create("q.fifo")
		numbers := r.sendInGroups(q, "a1 a2 b1")
		first := r.receives(q, "a1", most(1))[0]
		r.receives(q, "b1")
		r.Equal([]any{first.Attributes["SequenceNumber"], first.Attributes["MessageDeduplicationId"], slices.IsSorted(numbers)}, []any{numbers[0], "a1", true})
		r.Check(r.hide(q, first, 0))
		r.Check(r.delete(q, r.receives(q, "a1", most(1))[0]))
		r.receives(q, "a2")
	})
}

func TestAReceiveHasAsMuchOfOneGroupAsItCan(t *testing.T) {
	run(t, func(r *rig) {
		q := r.create("q.fifo")
		r.sendInGroups(q, "a1 b1 a2 b2 a3 a4 c1")
		again := func(in *sqs.ReceiveMessageInput) { in.ReceiveRequestAttemptId = new("try") }
		run := r.receives(q, "a1 a2 a3", most(3), again)
		r.Equal(r.receive(q, most(3), again), run)
		r.Check(r.delete(q, run[0]))
		for _, m := range r.receives(q, "b1 b2 c1") {
			r.Check(r.delete(q, m))
		}

		r.Check(r.hide(q, run[2], 0))
		r.receives(q, "") // a2 is still in flight
		r.Equal(r.depth(q), "2 1 0")
		time.Sleep(31 * time.Second)
		run = r.receives(q, "a2 a3 a4")

		r.Check(r.hide(q, run[0], 0))
		r.Check(r.hide(q, run[2], 0))
		r.Check(r.hide(q, r.receives(q, "a2")[0], 0)) // a4 does not pass a3
		r.Check(r.delete(q, run[1]))
		r.receives(q, "a2 a4")
	})
}

func TestARunEndsAtWhatMayNotStart(t *testing.T) {
	run(t, func(r *rig) {
		q, large := r.create("q.fifo"), strings.Repeat("x", 20_000)
		r.sendInGroups(q, "a1")
		r.send(q, large, inGroup("a", "large"))
		for i, second := range []string{`"delay":"1h"`, `"tenant":"other"`, `"entity":"paused"`} {
			r.Publish(fmt.Sprintf(`{"queues":["q.fifo"],"order_key":"%d","payload":%[1]d}`, i))
			if held := r.Publish(fmt.Sprintf(`{"queues":["q.fifo"],"order_key":"%d","payload":"held",%s}`, i, second)); i == 2 {
				r.Post("delivery/pause/"+held.Deliveries[0].ID, `{"reason":"r"}`).OK()
			}
			r.Publish(fmt.Sprintf(`{"queues":["q.fifo"],"order_key":"%d","payload":"behind"}`, i))
		}
		r.receives(q, "a1 "+large+" 0 1 2")

		limited := r.create("limited.fifo")
		r.Post("provider/set", `{"name":"limited.fifo","max_in_flight":2}`).OK()
		r.sendInGroups(limited, "a1 a2 a3")
		r.receives(limited, "a1 a2")
	})
}

func TestANativeWorkerHasOneOfAGroupAtATime(t *testing.T) {
	run(t, func(r *rig) {
		r.sendInGroups(r.create("q.fifo"), "a1 a2")
		r.Equal(len(r.Due("q.fifo")), 1)
	})
}

func TestARunThatDiesKeepsItsOrderInTheDeadLetterQueueAndAfterAMove(t *testing.T) {
	run(t, func(r *rig) {
		dlq := r.create("dlq.fifo")
		q := r.create("q.fifo", "RedrivePolicy", policy("dlq.fifo", 1))
		r.sendInGroups(q, "a1 a2 a3")
		r.Check(r.hide(q, r.receives(q, "a1 a2 a3")[0], 40)) // so it dies last
		time.Sleep(41 * time.Second)
		r.receives(dlq, "a1 a2 a3")
		r.Equal(r.call("StartMessageMoveTask", `{"SourceArn":"`+arn("dlq.fifo")+`"}`).code(), "OK")
		time.Sleep(time.Second)
		r.receives(q, "a1 a2 a3")
	})
}

func TestARunCanBeSettledAllAtOnceThroughSeveralNodes(t *testing.T) {
	db := storetest.PostgreSQL.New(t)
	nodes := []*rig{as(servertest.Node(t, db), servertest.Token), as(servertest.Node(t, db), servertest.Token)}
	r := nodes[0]
	q := r.create("q.fifo")
	for round := range 20 {
		var sent []string
		for i := range 10 {
			sent = append(sent, fmt.Sprint("a", round, "-", i))
		}
		r.sendInGroups(q, strings.Join(sent, " "))
		var handlers sync.WaitGroup
		for i, m := range r.receives(q, strings.Join(sent, " ")) {
			handlers.Go(func() { r.Equal([]error{nodes[i%2].hide(q, m, 60), nodes[i%2].delete(q, m)}, []error{nil, nil}) })
		}
		handlers.Wait()
	}
	r.Equal(r.depth(q), "0 0 0")
}

func TestADeduplicationIDHoldsForFiveMinutes(t *testing.T) {
	run(t, func(r *rig) {
		q, perGroup := r.create("q.fifo", "ContentBasedDeduplication", "true"), r.create("groups.fifo", "DeduplicationScope", "messageGroup")
		first := r.send(q, "first", inGroup("a", "id"))
		r.Check(r.delete(q, r.one(q)))
		time.Sleep(5*time.Minute - time.Second)
		r.Restart()
		repeat := r.send(q, "another body", inGroup("b", "id"))
		r.Equal([]any{repeat.MessageId, repeat.SequenceNumber, r.depth(q)}, []any{first.MessageId, first.SequenceNumber, "0 0 0"})
		time.Sleep(time.Second)
		r.send(q, "later", inGroup("a", "id"))
		r.Equal(r.call("SendMessageBatch", `{"QueueUrl":"q.fifo","Entries":[{"Id":"1","MessageBody":"same","MessageGroupId":"b"},{"Id":"2","MessageBody":"same","MessageGroupId":"c"}]}`).code(), "OK")
		r.Equal(bodies(r.receive(q)), []string{"later", "same"})

		for _, group := range []string{"a", "a", "b"} {
			r.send(perGroup, group, inGroup(group, "id"))
		}
		r.Equal(r.depth(perGroup), "2 0 0")
		r.Equal(r.call("DeleteQueue", `{"QueueUrl":"groups.fifo"}`).code(), "OK")
		r.send(r.create("groups.fifo", "DeduplicationScope", "messageGroup"), "anew", inGroup("a", "id"))
		r.Equal(*r.one(perGroup).Body, "anew")
	})
}

func TestNodesAgreeOnDuplicatesAndHearOfChanges(t *testing.T) {
	db := storetest.PostgreSQL.New(t)
	nodes := []*rig{as(servertest.Node(t, db), servertest.Token), as(servertest.Node(t, db), servertest.Token)}
	r := nodes[0]
	q := r.create("q.fifo")
	var senders sync.WaitGroup
	for i := range 8 {
		senders.Go(func() {
			for n := range 25 {
				nodes[i%2].send(q, "x", inGroup(fmt.Sprint(i), fmt.Sprint(n)))
			}
		})
	}
	senders.Wait()
	r.Equal(r.depth(q), "25 0 0")

	r.Set(`{"name":"q.fifo","sqs":{"content_deduplication":true}}`)
	r.Eventually("the other node to know", func() bool {
		return nodes[1].call("SendMessage", `{"QueueUrl":"q.fifo","MessageBody":"x","MessageGroupId":"g"}`).code() == "OK"
	})
}
