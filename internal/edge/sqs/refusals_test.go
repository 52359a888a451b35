package sqs_test

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

const secret = "4111111111111111"

type refusal struct{ action, body, code, words string }

func sending(queue, more, code, words string) refusal {
	return refusal{"SendMessage", `{"QueueUrl":"` + queue + `","MessageBody":"` + secret + `",` + more + `}`, code, words}
}

func withAttribute(attribute, words string) refusal {
	return sending("q", `"MessageAttributes":{`+attribute+`}`, "InvalidParameterValue", words)
}

func setting(name, value, code, words string) refusal {
	return refusal{"SetQueueAttributes", fmt.Sprintf(`{"QueueUrl":"q","Attributes":{%q:%q}}`, name, value), code, words}
}

func batch(entries ...string) string {
	return `{"QueueUrl":"q","Entries":[` + strings.Join(entries, ",") + `]}`
}

var refusals = []refusal{
	{"Publish", `{}`, "InvalidAction", "AmazonSQS.Publish"},
	{"SendMessage", `{"MessageBody":"` + secret, "MalformedInput", "JSON"},
	{"SendMessage", `{"QueueUrl":"q","MessageBody":` + secret + `}`, "MalformedInput", "/MessageBody"},
	{"SendMessage", `{"MessageBody":"x"}`, "MissingParameter", "QueueUrl"},
	{"SendMessage", `{"QueueUrl":"q","MessageBody":null}`, "MissingParameter", "MessageBody"},
	{"SendMessage", `{"QueueUrl":"none","MessageBody":"x"}`, "NonExistentQueue", "does not exist"},
	{"SendMessage", `{"QueueUrl":"\u0000","MessageBody":"x"}`, "NonExistentQueue", "does not exist"},
	{"SendMessage", `{"QueueUrl":"q","MessageBody":"\u0000"}`, "InvalidMessageContents", "character"},
	{"SendMessage", "{\"QueueUrl\":\"q\",\"MessageBody\":\"\xe9\"}", "InvalidMessageContents", "character"},
	sending("q", `"DelaySeconds":901`, "InvalidParameterValue", "DelaySeconds"),
	sending("q", `"MessageGroupId":"a b"`, "InvalidParameterValue", "MessageGroupId"),
	sending("q", `"MessageDeduplicationId":"a"`, "InvalidParameterValue", "queue type"),
	sending("q", `"MessageSystemAttributes":{"SenderId":{"DataType":"String","StringValue":"x"}}`, "InvalidParameterValue", "AWSTraceHeader"),
	sending("small", `"MessageAttributes":{"a":{"DataType":"String","StringValue":"`+strings.Repeat("x", 1002)+`"}}`, "InvalidParameterValue", "1024 bytes"),
	sending("q.fifo", `"MessageDeduplicationId":"a"`, "MissingParameter", "MessageGroupId"),
	sending("q.fifo", `"MessageGroupId":"a"`, "InvalidParameterValue", "ContentBasedDeduplication"),
	sending("q.fifo", `"MessageGroupId":"a","MessageDeduplicationId":"a","DelaySeconds":1`, "InvalidParameterValue", "queue type"),
	withAttribute(`"a..b":{"DataType":"String","StringValue":"x"}`, "a..b"),
	withAttribute(`"aws.x":{"DataType":"String","StringValue":"x"}`, "reserved"),
	withAttribute(`"a":{"DataType":"Text","StringValue":"x"}`, "attribute type"),
	withAttribute(`"a":{"DataType":"String","StringValue":""}`, "non-empty"),
	withAttribute(`"a":{"DataType":"Binary","StringValue":"x"}`, "non-empty"),
	withAttribute(`"a":{"DataType":"Number","StringValue":"`+secret+`x"}`, "not a number"),
	withAttribute(`"a":{"DataType":"String","StringValue":"\udc00"}`, "character"),
	withAttribute(`"a":{"DataType":"String","StringValue":"x","StringListValues":["y"]}`, "list"),
	withAttribute(`"a":{"DataType":"String","StringValue":"`+strings.Repeat("x", limit.HeaderBytes)+`"}`, "65536"),
	withAttribute(`"0":{},"1":{},"2":{},"3":{},"4":{},"5":{},"6":{},"7":{},"8":{},"9":{},"10":{}`, "maximum [10]"),

	{"SendMessageBatch", batch(), "EmptyBatchRequest", "SendMessageBatchRequestEntry"},
	{"DeleteMessageBatch", batch(slices.Repeat([]string{"{}"}, 100_000)...), "TooManyEntriesInBatchRequest", "100000"},
	{"DeleteMessageBatch", batch(`{"Id":"a.b"}`), "InvalidBatchEntryId", "80"},
	{"ChangeMessageVisibilityBatch", batch(`{"Id":"a"}`, `{"Id":"a"}`), "BatchEntryIdsNotDistinct", "Id a"},
	{"SendMessageBatch", batch(`{"Id":"a","MessageBody":"x"}`, `{"Id":"b","MessageBody":"`+strings.Repeat("x", limit.Payload)+`"}`), "BatchRequestTooLong", "1048577"},

	{"ReceiveMessage", `{"QueueUrl":"q","MaxNumberOfMessages":0}`, "InvalidParameterValue", "MaxNumberOfMessages"},
	{"ReceiveMessage", `{"QueueUrl":"q","WaitTimeSeconds":21}`, "InvalidParameterValue", "WaitTimeSeconds"},
	{"ReceiveMessage", `{"QueueUrl":"q","VisibilityTimeout":-1}`, "InvalidParameterValue", "VisibilityTimeout"},
	{"DeleteMessage", `{"QueueUrl":"q","ReceiptHandle":"dlv_x.dead.0.0.1"}`, "ReceiptHandleIsInvalid", "invalid"},
	{"ChangeMessageVisibility", `{"QueueUrl":"q","ReceiptHandle":"dlv_1.1.1"}`, "MissingParameter", "VisibilityTimeout"},

	{"CreateQueue", `{"QueueName":"a.b"}`, "InvalidParameterValue", "1 to 80"},
	{"CreateQueue", `{"QueueName":"new.fifo"}`, "InvalidParameterValue", "1 to 80"},
	{"CreateQueue", `{"QueueName":"new","Attributes":{"FifoQueue":"true"}}`, "InvalidParameterValue", ".fifo"},
	{"CreateQueue", `{"QueueName":"new","Attributes":{"KmsMasterKeyId":"alias/aws/sqs"}}`, "UnsupportedOperation", "KmsMasterKeyId"},
	{"CreateQueue", `{"QueueName":"new","tags":{"":"x"}}`, "InvalidParameterValue", "128"},
	{"CreateQueue", `{"QueueName":"q","tags":{"a":"b"}}`, "QueueAlreadyExists", "tags"},
	{"GetQueueAttributes", `{"QueueUrl":"q","AttributeNames":["Colour"]}`, "InvalidAttributeName", "Colour"},
	{"ListQueues", `{"NextToken":"made up"}`, "InvalidParameterValue", "NextToken"},
	{"AddPermission", `{"QueueUrl":"q"}`, "UnsupportedOperation", "token"},
	setting("Policy", "{}", "UnsupportedOperation", "Policy"),
	setting("SqsManagedSseEnabled", "true", "UnsupportedOperation", "SqsManagedSseEnabled"),
	setting("QueueArn", "x", "InvalidAttributeName", "QueueArn"),
	setting("ContentBasedDeduplication", "true", "InvalidAttributeName", "ContentBasedDeduplication"),
	setting("FifoQueue", "true", "InvalidAttributeValue", "queue type"),
	setting("MessageRetentionPeriod", "59", "InvalidAttributeValue", "MessageRetentionPeriod"),
	setting("RedrivePolicy", "{", "InvalidParameterValue", "JSON"),
	setting("RedrivePolicy", policy("small", 0), "InvalidParameterValue", "maxReceiveCount"),
	setting("RedrivePolicy", policy("none", 1), "InvalidParameterValue", "does not exist"),
	setting("RedrivePolicy", policy("q", 1), "InvalidParameterValue", "RedrivePolicy must be another queue"),
	setting("RedrivePolicy", policy("q.fifo", 1), "InvalidParameterValue", "same type"),
	setting("RedrivePolicy", policy("small", 1), "InvalidParameterValue", "redrive permission"),
	{"SetQueueAttributes", `{"QueueUrl":"q.fifo","Attributes":{"FifoThroughputLimit":"perMessageGroupId"}}`, "InvalidAttributeValue", "DeduplicationScope"},
	setting("RedrivePolicy", policy("source", 1), "UnsupportedOperation", "one of its own"),
	setting("RedriveAllowPolicy", `{"redrivePermission":"byQueue"}`, "InvalidParameterValue", "sourceQueueArns"),

	{"StartMessageMoveTask", `{"SourceArn":"q"}`, "InvalidParameterValue", "SourceArn"},
	{"StartMessageMoveTask", `{"SourceArn":"` + arn("none") + `"}`, "ResourceNotFoundException", "SourceArn"},
	{"StartMessageMoveTask", `{"SourceArn":"` + arn("q") + `"}`, "InvalidParameterValue", "Dead Letter Queue"},
	{"StartMessageMoveTask", `{"SourceArn":"` + arn("dlq") + `","MaxNumberOfMessagesPerSecond":501}`, "InvalidParameterValue", "500"},
}

func furnish(r *rig) {
	r.create("q")
	r.create("q.fifo")
	r.create("dlq")
	r.create("source", "RedrivePolicy", policy("dlq", 1))
	r.create("small", "MaximumMessageSize", "1024", "RedriveAllowPolicy", `{"redrivePermission":"denyAll"}`)
}

func TestBadInputIsRefusedByName(t *testing.T) {
	run(t, func(r *rig) {
		furnish(r)
		for _, c := range refusals {
			a := r.call(c.action, c.body)
			if a.code() != c.code || a.status/100 != 4 || !strings.Contains(a.body, c.words) || a.header.Get("X-Amzn-Requestid") == "" {
				r.Errorf("%s %.200s\nwas answered %d %s, and should be %s with %q", c.action, c.body, a.status, a.body, c.code, c.words)
			}
			r.Lacks(a.body, secret)
		}
		r.Lacks(r.Logged(), secret)
		r.Equal([]any{r.Counts("q"), len(r.Audit(client.AuditFilter{}))}, []any{client.Counts{}, 5})
	})
}

func FuzzNoRequestFailsTheServer(f *testing.F) {
	for _, c := range []refusal{refusals[2], refusals[12], refusals[29], refusals[36], refusals[53]} {
		f.Add(c.action, c.body)
	}
	f.Fuzz(func(t *testing.T, action, body string) {
		if strings.ContainsFunc(action, func(r rune) bool { return r < 'A' || r > 'z' }) {
			return
		}
		runOnce(t, func(r *rig) {
			furnish(r)
			if a := r.call(action, body); a.status >= http.StatusInternalServerError {
				r.Error(a.body)
			}
		})
	})
}

func TestEachActionNeedsItsScopeAndItsQueue(t *testing.T) {
	const body = `{"QueueUrl":"q","QueueName":"q","SourceArn":"arn:aws:sqs:r:0:q","ReceiptHandle":"dlv_1.1.1"}`
	allowed := map[string]string{
		"publish": "SendMessage SendMessageBatch GetQueueUrl GetQueueAttributes",
		"work":    "ReceiveMessage DeleteMessage DeleteMessageBatch ChangeMessageVisibility ChangeMessageVisibilityBatch GetQueueUrl GetQueueAttributes",
		"read":    "GetQueueUrl GetQueueAttributes ListQueues ListQueueTags ListDeadLetterSourceQueues ListMessageMoveTasks",
	}
	allowed["operate"] = allowed["read"] + " PurgeQueue StartMessageMoveTask CancelMessageMoveTask"
	all := strings.Fields(allowed["publish"] + " " + allowed["work"] + " " + allowed["operate"] + " CreateQueue SetQueueAttributes TagQueue UntagQueue DeleteQueue")
	runOnce(t, func(r *rig) {
		r.create("q")
		r.call("DeleteMessage", body) // so that the node remembers the queue
		for scope, actions := range allowed {
			caller := r.granted(`{"name":"` + scope + `","scopes":["` + scope + `"],"queues":["q"]}`)
			for _, action := range all {
				r.Equal([]any{scope, action, caller.call(action, body).code() != "AccessDenied"}, []any{scope, action, slices.Contains(strings.Fields(actions), action)})
			}
		}
		stranger := r.granted(`{"name":"stranger","scopes":["admin"],"queues":["other"]}`)
		for _, action := range slices.DeleteFunc(all, func(action string) bool { return action == "ListQueues" || action == "CancelMessageMoveTask" }) {
			r.Equal(action+" "+stranger.call(action, body).code(), action+" AccessDenied")
		}
		r.Equal([]string{as(r.Server, "").call("ListQueues", "").code(), as(r.Server, "rk_wrong").call("ListQueues", "").code()}, []string{"MissingAuthenticationToken", "InvalidClientTokenId"})
	})
}

func TestACustomerSendsAsItsTenantAndSeesNoCounts(t *testing.T) {
	runOnce(t, func(r *rig) {
		r.create("q")
		customer := r.granted(`{"name":"acme","scopes":["publish","read"],"tenants":["acme"]}`)
		customer.send("q", "x", func(in *sqs.SendMessageInput) { in.MessageGroupId = new("acme") })
		r.Equal([]string{
			customer.call("SendMessage", `{"QueueUrl":"q","MessageBody":"x","MessageGroupId":"other"}`).code(),
			customer.call("GetQueueAttributes", `{"QueueUrl":"q","AttributeNames":["ApproximateNumberOfMessages"]}`).code(),
			customer.call("ListQueueTags", `{"QueueUrl":"q"}`).code(),
		}, slices.Repeat([]string{"AccessDenied"}, 3))
		r.Equal([]string{customer.depth("q"), r.granted(`{"name":"worker","scopes":["work"]}`).depth("q")}, []string{"  ", "  "})
	})
}

func TestTheSDKRetriesWhatIsOverloaded(t *testing.T) {
	runOnce(t, func(r *rig) {
		q, began := r.create("q"), time.Now()
		slow := r.granted(`{"name":"slow","scopes":["publish"],"rate":"1/s"}`)
		for range 3 {
			_, err := slow.aws.SendMessage(r.Context(), &sqs.SendMessageInput{QueueUrl: &q, MessageBody: new("x")}, func(o *sqs.Options) {
				o.Retryer = retry.AddWithMaxAttempts(retry.NewStandard(), 20)
			})
			r.Check(err)
		}
		r.Equal([]any{r.depth(q), time.Since(began) >= time.Second, r.Metric(`reknock_overloaded_total{lane="publish"}`) > 0}, []any{"3 0 0", true, true})
	})
}

func TestTheQueryProtocolIsToldWhichSDKsWork(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		r := as(s, servertest.Token)
		for _, a := range []answer{
			r.request(http.MethodPost, "/", "Action=ListQueues", "Content-Type", "application/x-www-form-urlencoded; charset=utf-8"),
			r.request(http.MethodPost, "/any/path", "Action=ListQueues", "Authorization", "AWS4-HMAC-SHA256 Credential=any"),
			r.request(http.MethodGet, "/123456789012/q?Action=ReceiveMessage", ""),
		} {
			var refusal struct {
				Error struct{ Code, Message string }
			}
			r.Check(xml.Unmarshal([]byte(a.body), &refusal))
			r.Equal([]any{a.status, refusal.Error.Code}, []any{http.StatusBadRequest, "AWS.SimpleQueueService.UnsupportedOperation"})
			r.Contains(refusal.Error.Message, "@aws-sdk/client-sqs 3.447.0", "boto3 1.28.82")
		}
	})
}
