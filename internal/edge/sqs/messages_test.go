package sqs_test

import (
	"cmp"
	"crypto/md5"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestAnyTextComesBackExactly(t *testing.T) {
	run(t, func(r *rig) {
		q := r.create("q")
		for _, body := range []string{
			"plain é 😀 <&>", " {\"a\": 1.10}\r\n", `"quoted"`, "null", `{"a":1,"a":2}`, `{"reknock_text":"x"}`, `{"reknock_base64":"AA=="}`, "\t", "\ufeff{}", "\ufffd",
			strings.Repeat("[", 600) + strings.Repeat("]", 600), strings.Repeat("x", limit.Payload), strings.Repeat(`"`, limit.Payload),
		} {
			id := r.send(q, body).MessageId
			m := r.one(q)
			if *m.Body != body || *m.MessageId != *id {
				r.Errorf("%.40q came back as %.40q", body, *m.Body)
			}
			r.Check(r.delete(q, m))
		}
		r.Equal(r.Counts("q"), client.Counts{Delivered: 13})
	})
}

func TestAttributesKeepTheirTypesAndReachNativeWorkers(t *testing.T) {
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	run(t, func(r *rig) {
		q := r.create("q")
		attributes := map[string]types.MessageAttributeValue{
			"order.kind":  {DataType: new("String"), StringValue: new("é")},
			"order.count": {DataType: new("Number.int"), StringValue: new("042")},
			"blob":        {DataType: new("Binary.gzip"), BinaryValue: []byte{0, 255}},
			"traceparent": {DataType: new("String"), StringValue: new(trace)},
		}
		sent := r.send(q, "text", func(in *sqs.SendMessageInput) {
			in.MessageAttributes, in.MessageGroupId = attributes, new("acme")
			in.MessageSystemAttributes = map[string]types.MessageSystemAttributeValue{"AWSTraceHeader": {DataType: new("String"), StringValue: new("Root=1")}}
		})
		m := r.one(q)
		r.Equal([]any{m.MessageAttributes, m.MD5OfMessageAttributes}, []any{attributes, sent.MD5OfMessageAttributes})
		now := fmt.Sprint(time.Now().UnixMilli())
		r.Equal(m.Attributes, map[string]string{
			"AWSTraceHeader": "Root=1", "MessageGroupId": "acme", "SenderId": "123456789012",
			"ApproximateReceiveCount": "1", "SentTimestamp": now, "ApproximateFirstReceiveTimestamp": now,
		})
		r.Check(r.hide(q, m, 0))
		m = r.one(q, func(in *sqs.ReceiveMessageInput) {
			in.MessageAttributeNames, in.MessageSystemAttributeNames = []string{"order.*"}, nil
		})
		r.Equal([]int{len(m.MessageAttributes), len(m.Attributes)}, []int{2, 0})
		r.Check(r.hide(q, m, 0))

		lease := r.Take("q")
		r.Equal([]any{string(lease.Payload), lease.Tenant, lease.Traceparent}, []any{`{"reknock_text":"text"}`, "acme", trace})
		r.Equal(lease.Headers, map[string]string{"order.kind": "é", "order.count": "042", "traceparent": trace})
	})
}

func TestTheDigestOfAttributesIsThatOfAWS(t *testing.T) {
	runOnce(t, func(r *rig) {
		r.create("q")
		sent := r.call("SendMessage", `{"QueueUrl":"q","MessageBody":"x","MessageAttributes":{"b":{"DataType":"Binary","BinaryValue":"/w=="},"a":{"DataType":"Number.n","StringValue":"1"}}}`)
		const fields = "\x00\x00\x00\x01a\x00\x00\x00\x08Number.n\x01\x00\x00\x00\x011" + "\x00\x00\x00\x01b\x00\x00\x00\x06Binary\x02\x00\x00\x00\x01\xff"
		r.Contains(sent.body, fmt.Sprintf(`"MD5OfMessageAttributes":"%x"`, md5.Sum([]byte(fields))))
	})
}

func TestANativeEventIsAMessage(t *testing.T) {
	run(t, func(r *rig) {
		r.Set(`{"name":"q","retry":{"base":"1h"}}`)
		r.Publish(`{"id":"e","queues":["q"],"payload":{"a": 1},"headers":{"locale":"fi","empty":""}}`)
		m := r.one("q")
		r.Equal([]any{*m.MessageId, *m.Body, len(m.MessageAttributes), *m.MessageAttributes["locale"].StringValue}, []any{"e", `{"a": 1}`, 1, "fi"})
		time.Sleep(2*time.Minute + time.Millisecond)
		r.Check(r.delete("q", r.one("q"))) // the queue's backoff is for its native workers

		r.Publish(`{"queues":["q"],"payload":{"reknock_base64":"/w=="}}`)
		r.Equal(*r.one("q").Body, `{"reknock_base64":"/w=="}`)
		r.Contains(r.call("ReceiveMessage", `{"QueueUrl":"q","VisibilityTimeout":3601}`).body, "timeout of queue q, which is 1h")
	})
}

func TestAMessageComesBackAsItsVisibilityEnds(t *testing.T) {
	run(t, func(r *rig) {
		q := r.create("q", "VisibilityTimeout", "10")
		id := *r.send(q, "x").MessageId
		m, began := r.one(q), time.Now()
		for n := 2; n <= 20; n++ { // more than a native queue allows
			m = r.one(q, waiting)
			r.Equal([]any{m.Attributes["ApproximateReceiveCount"], time.Since(began)}, []any{fmt.Sprint(n), time.Duration(n-1) * 10 * time.Second})
		}
		d := r.Delivery(servertest.As[client.EventRecord](r.Get("event/get?id=" + id)).Deliveries[0].ID)
		r.Equal([]any{d.Class, d.MaybeSent, d.Why.Cause}, []any{"not_deleted", true, "running"})
		r.Contains(r.Metrics(), `class="not_deleted"`)

		r.Check(r.hide(q, m, 3600))
		time.Sleep(time.Hour - time.Second)
		r.Equal([]any{len(r.receive(q)), r.depth(q)}, []any{0, "0 1 0"})
		r.Equal(codeOf(r.hide(q, m, 43200)), "InvalidParameterValue")
		time.Sleep(2 * time.Second)
		r.Check(r.hide(q, m, 10)) // late, but nobody else has it
		r.Equal(len(r.receive(q)), 0)
		r.Check(r.delete(q, m))
		r.Equal([]any{r.Counts("q"), codeOf(r.hide(q, m, 10))}, []any{client.Counts{Delivered: 1}, "MessageNotInflight"})
	})
}

func TestAnOldHandleDeletesNothing(t *testing.T) {
	run(t, func(r *rig) {
		q, other := r.create("q", "VisibilityTimeout", "0"), r.create("other")
		r.send(q, "x")
		old, current := r.one(q), r.one(q, func(in *sqs.ReceiveMessageInput) { in.VisibilityTimeout = 5 })
		r.Check(r.delete(q, old))
		r.Equal(codeOf(r.hide(q, old, 0)), "MessageNotInflight")
		r.Equal([]any{codeOf(r.delete(other, current)), r.Counts("q")}, []any{"ReceiptHandleIsInvalid", client.Counts{Leased: 1}})
		for range 2 {
			r.Check(r.delete(q, current))
		}
		r.Equal(r.Counts("q"), client.Counts{Delivered: 1})
	})
}

func TestAClassCanGiveSQSConsumersABackoff(t *testing.T) {
	run(t, func(r *rig) {
		q := r.create("q")
		r.Set(`{"name":"q","retry":{"by_class":{"not_deleted":{"base":"10s"}}}}`)
		r.send(q, "x")
		m := r.one(q)
		for range 2 {
			r.Check(r.hide(q, m, 0))
		}
		r.Equal([]any{len(r.receive(q)), r.depth(q), strings.Count(r.Logged(), "attempt failed")}, []any{0, "0 0 1", 1})
		r.one(q, waiting)
	})
}

func TestALateChangeOfVisibilityCanBeUndoneAndYieldsToAReschedule(t *testing.T) {
	run(t, func(r *rig) {
		q := r.create("q", "VisibilityTimeout", "0")
		r.send(q, "x")
		m := r.one(q)
		r.Check(cmp.Or(r.hide(q, m, 60), r.hide(q, m, 0)))
		m = r.one(q)
		r.Post("event/reschedule", `{"id":"`+*m.MessageId+`","delay":"1h","reason":"r"}`).OK()
		r.Equal([]any{codeOf(r.hide(q, m, 1)), len(r.receive(q, waiting))}, []any{"MessageNotInflight", 0})
	})
}

func TestDelaysAndLongPollsHaveTheQueuesDefaults(t *testing.T) {
	run(t, func(r *rig) {
		q, began := r.create("q", "DelaySeconds", "15", "ReceiveMessageWaitTimeSeconds", "20"), time.Now()
		r.send(q, "late")
		r.send(q, "sooner", func(in *sqs.SendMessageInput) { in.DelaySeconds = 5 })
		r.Equal(r.call("SendMessage", `{"QueueUrl":"q","MessageBody":"now","DelaySeconds":0}`).code(), "OK")
		r.Equal(r.depth(q), "1 0 2")
		for _, want := range []string{"now 0s", "sooner 5s", "late 15s"} {
			m := r.one(q)
			r.Equal(fmt.Sprint(*m.Body, " ", time.Since(began)), want)
			r.Check(r.delete(q, m))
		}
		r.Equal([]any{r.call("ReceiveMessage", `{"QueueUrl":"q","WaitTimeSeconds":0}`).body, time.Since(began)}, []any{"{}", 15 * time.Second})
		r.Equal([]any{len(r.receive(q)), time.Since(began)}, []any{0, 35 * time.Second})
	})
}

func TestWhatSQSWouldDropForItsAgeIsDead(t *testing.T) {
	run(t, func(r *rig) {
		retried, untaken := r.create("retried", "MessageRetentionPeriod", "60"), r.create("untaken.fifo", "MessageRetentionPeriod", "60")
		r.send(retried, "x")
		r.PublishAll(slices.Repeat([]client.Event{{Queues: []string{"untaken.fifo"}, OrderKey: "g", Payload: []byte("1")}}, limit.Batch+5))
		for range 3 {
			r.one(retried, waiting)
			time.Sleep(20 * time.Second)
		}
		r.send(untaken, "young", inGroup("g", "young"))
		time.Sleep(31 * time.Second)
		r.Equal([]any{r.Counts("retried"), r.Counts("untaken.fifo")}, []any{client.Counts{Dead: 1}, client.Counts{Dead: limit.Batch + 5, Pending: 1}})
		r.Contains(r.Get("queue/dlq/list/untaken.fifo?limit=1").Body, `"dead_reason":"waited_too_long"`)
		r.Check(r.delete(untaken, r.one(untaken)))

		r.Redrive("untaken.fifo", `"limit":1`)
		time.Sleep(59 * time.Second)
		r.one(untaken)
	})
}

func TestEachEntryOfABatchFaresByItself(t *testing.T) {
	run(t, func(r *rig) {
		q := r.create("q")
		r.Set(`{"name":"q","max_backlog":2}`)
		sent := r.call("SendMessageBatch", `{"QueueUrl":"q","Entries":[{"Id":"a","MessageBody":"1"},{"Id":"half","MessageBody":"\ud83d"},
			{"Id":"b","MessageBody":"2"},{"Id":"full","MessageBody":"3"}]}`)
		r.Contains(sent.body, `"Id":"a","MessageId"`, `"Id":"b","MessageId"`,
			`"Id":"half","SenderFault":true,"Code":"InvalidMessageContents"`, `"Id":"full","SenderFault":false,"Code":"RequestThrottled"`)
		m := r.receive(q)
		changed, err := r.aws.ChangeMessageVisibilityBatch(r.Context(), &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: &q, Entries: []types.ChangeMessageVisibilityBatchRequestEntry{
			{Id: new("long"), ReceiptHandle: m[0].ReceiptHandle, VisibilityTimeout: 43201}, {Id: new("b"), ReceiptHandle: m[1].ReceiptHandle},
		}})
		r.Check(err)
		r.Equal([]string{*changed.Failed[0].Id, *changed.Successful[0].Id, r.depth(q)}, []string{"long", "b", "1 1 0"})
		deleted, err := r.aws.DeleteMessageBatch(r.Context(), &sqs.DeleteMessageBatchInput{QueueUrl: &q, Entries: []types.DeleteMessageBatchRequestEntry{
			{Id: new("bad"), ReceiptHandle: new("nonsense")}, {Id: new("a"), ReceiptHandle: m[0].ReceiptHandle},
		}})
		r.Check(err)
		r.Equal([]string{*deleted.Failed[0].Code, *deleted.Successful[0].Id, r.depth(q)}, []string{"ReceiptHandleIsInvalid", "a", "1 0 0"})
	})
}

func TestABatchThatFindsTheQueueFullFailsAsAWhole(t *testing.T) {
	runOnce(t, func(r *rig) {
		r.Set(`{"name":"q","max_backlog":1}`)
		const batch = `{"QueueUrl":"q","Entries":[{"Id":"a","MessageBody":"1"},{"Id":"b","MessageBody":"2"}]}`
		r.Contains(r.call("SendMessageBatch", batch).body, `"Successful":[{"Id":"a"`, `"Failed":[{"Id":"b","SenderFault":false,"Code":"RequestThrottled"`)
		r.Equal(r.call("SendMessageBatch", batch).code(), "RequestThrottled")
	})
}

func TestAMessageKeepsTheTraceOfItsRequestAndTheLongestName(t *testing.T) {
	runOnce(t, func(r *rig) {
		q, name := r.create("q"), strings.Repeat("n", 256)
		send := `{"QueueUrl":"q","MessageBody":"x","MessageAttributes":{"` + name + `":{"DataType":"String","StringValue":"v"}}}`
		r.Equal(r.call("SendMessage", send, "X-Amzn-Trace-Id", "Root=1-2-3;Sampled=1").code(), "OK")
		m := r.one(q)
		r.Equal([]string{m.Attributes["AWSTraceHeader"], *m.MessageAttributes[name].StringValue}, []string{"Root=1-2-3;Sampled=1", "v"})
	})
}
