package sqs_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestAttributesComeBackAsTheyWereSet(t *testing.T) {
	run(t, func(r *rig) {
		allow := `{"redrivePermission":"byQueue","sourceQueueArns":["` + arn("q.fifo") + `"]}`
		r.Equal(r.attributes(r.create("dlq.fifo", "RedriveAllowPolicy", allow))["RedriveAllowPolicy"], allow)
		q, created := r.create("q.fifo"), time.Now()
		want := map[string]string{
			"VisibilityTimeout": "0", "MessageRetentionPeriod": "1209600", "DelaySeconds": "900", "ReceiveMessageWaitTimeSeconds": "20", "MaximumMessageSize": "1024",
			"RedrivePolicy": policy("dlq.fifo", 1000), "FifoQueue": "true", "ContentBasedDeduplication": "true", "DeduplicationScope": "messageGroup",
			"FifoThroughputLimit": "perMessageGroupId", "SqsManagedSseEnabled": "false",
		}
		time.Sleep(time.Hour)
		_, err := r.aws.SetQueueAttributes(r.Context(), &sqs.SetQueueAttributesInput{QueueUrl: &q, Attributes: want})
		r.Check(err)
		maps.Copy(want, map[string]string{
			"QueueArn": arn("q.fifo"), "CreatedTimestamp": fmt.Sprint(created.Unix()), "LastModifiedTimestamp": fmt.Sprint(time.Now().Unix()),
			"ApproximateNumberOfMessages": "0", "ApproximateNumberOfMessagesNotVisible": "0", "ApproximateNumberOfMessagesDelayed": "0",
		})
		r.Equal(r.attributes(q), want)
		r.Contains(r.Audit(client.AuditFilter{Action: "set"})[0].Detail, "retry.max_attempts from 10000 to 1000")

		r.Equal(r.call("SetQueueAttributes", `{"QueueUrl":"q.fifo","Attributes":{"RedrivePolicy":""," VisibilityTimeout":"45\n"}}`).code(), "OK")
		native := servertest.As[client.Queue](r.Get("queue/get/q.fifo"))
		r.Equal([]any{native.SQS.DeadLetterQueue, native.Retry.MaxAttempts, native.Lease.Std()}, []any{"", 10_000, 45 * time.Second})
	})
}

func TestSQSChangesOnlyWhatItNamesOfANativeQueue(t *testing.T) {
	runOnce(t, func(r *rig) {
		r.Set(`{"name":"q","topics":["t"],"push":{"webhook":{"url":"http://127.0.0.1:1/path","headers":{"key":"secret"}}}}`)
		before := r.Get("queue/get/q").Body
		r.Equal(r.call("TagQueue", `{"QueueUrl":"q","Tags":{"a":"1","b":""}}`).code(), "OK")
		r.Equal(r.call("UntagQueue", `{"QueueUrl":"q","TagKeys":["a","none"]}`).code(), "OK")
		r.Equal(r.call("ListQueueTags", `{"QueueUrl":"q"}`).body, `{"Tags":{"b":""}}`)
		r.Equal(r.call("UntagQueue", `{"QueueUrl":"q","TagKeys":["b"]}`).code(), "OK")
		r.Equal(r.call("SetQueueAttributes", `{"QueueUrl":"q","Attributes":{"RedrivePolicy":"","Policy":""}}`).code(), "OK")
		r.Equal(r.Get("queue/get/q").Body, before)
		r.Contains(r.call("ReceiveMessage", `{"QueueUrl":"q"}`).body, "pushes to a target")
	})
}

func TestCreatingAQueueAgainChangesNothing(t *testing.T) {
	run(t, func(r *rig) {
		r.create("dlq")
		q := r.create("q", "VisibilityTimeout", "10", "RedrivePolicy", policy("dlq", 3))
		r.Equal(r.create("q"), q)
		r.create("q", "VisibilityTimeout", "010", "RedrivePolicy", `{"maxReceiveCount": "3", "deadLetterTargetArn": "arn:aws:sqs:elsewhere:000000000000:dlq"}`)
		_, err := r.aws.CreateQueue(r.Context(), &sqs.CreateQueueInput{QueueName: new("q"), Attributes: map[string]string{"VisibilityTimeout": "11"}})
		r.Equal([]any{errors.As(err, new(*types.QueueNameExists)), len(r.Audit(client.AuditFilter{Action: "set"}))}, []any{true, 2})
	})
}

func TestListsComeInPages(t *testing.T) {
	run(t, func(r *rig) {
		dlq, urls := r.create("a"), []string{}
		r.create("A_b")
		for n := range 5 {
			urls = append(urls, r.create(fmt.Sprint("a_", n), "RedrivePolicy", policy("a", 1)))
		}
		var listed, sources []string
		for pages := sqs.NewListQueuesPaginator(r.aws, &sqs.ListQueuesInput{QueueNamePrefix: new("a_"), MaxResults: new(int32(2))}); pages.HasMorePages(); {
			page, err := pages.NextPage(r.Context())
			r.Check(err)
			listed = append(listed, page.QueueUrls...)
		}
		for pages := sqs.NewListDeadLetterSourceQueuesPaginator(r.aws, &sqs.ListDeadLetterSourceQueuesInput{QueueUrl: &dlq, MaxResults: new(int32(3))}); pages.HasMorePages(); {
			page, err := pages.NextPage(r.Context())
			r.Check(err)
			sources = append(sources, page.QueueUrls...)
		}
		r.Equal([][]string{listed, sources}, [][]string{urls, urls})
		r.Equal(r.call("ListQueues", `{"QueueNamePrefix":"\u0000"}`).body, "{}")
		r.Equal(strings.Count(r.granted(`{"name":"one","scopes":["read"],"queues":["a_1"]}`).call("ListQueues", "").body, "http"), 1)
	})
}

func TestADeletedQueueIsGoneWithWhatWasInFlight(t *testing.T) {
	run(t, func(r *rig) {
		q := r.create("q")
		r.send(q, "1")
		m := r.one(q)
		r.send(q, "2")
		_, err := r.aws.DeleteQueue(r.Context(), &sqs.DeleteQueueInput{QueueUrl: &q})
		r.Check(err)
		r.Equal(errors.As(r.delete(q, m), new(*types.QueueDoesNotExist)), true)
		r.Equal([]any{r.depth(r.create("q")), r.Counts("q")}, []any{"0 0 0", client.Counts{Cancelled: 2}})
	})
}

func TestAQueuesURLIsTheOneThatItsCallerCanReach(t *testing.T) {
	runOnce(t, func(r *rig) {
		r.create("q")
		for origin, headers := range map[string][]string{
			"http://reknock.test":          nil,
			"https://reknock.test":         {"X-Forwarded-Proto", "https"},
			"https://example.test:8443/mq": {"X-Forwarded-Proto", "https, http", "X-Forwarded-Host", "example.test:8443, inner", "X-Forwarded-Prefix", "/mq/"},
			"https://[::1]:8443":           {"Forwarded", `for=192.0.2.1; Host="[::1]:8443";proto=https, host=inner`},
		} {
			url := origin + "/123456789012/q"
			r.Equal(r.call("GetQueueUrl", `{"QueueName":"q"}`, headers...).body, `{"QueueUrl":"`+url+`"}`)
			r.send(url, "x")
		}
		r.send("https://sqs.eu-west-1.amazonaws.com/210987654321/q", "x")
		r.Equal(r.depth("q"), "5 0 0")
	})
}
