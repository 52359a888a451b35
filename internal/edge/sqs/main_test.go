package sqs_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"

	"github.com/reknock/reknock/internal/testkit/sandbox"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

// rig is a server, and AWS's client for Go, which verifies the digests of bodies.
type rig struct {
	*servertest.Server
	aws   *sqs.Client
	token string
}

func run(t *testing.T, test func(*rig)) {
	servertest.Run(t, func(s *servertest.Server) { test(as(s, servertest.Token)) })
}

// runOnce is for what is decided before any store is asked.
func runOnce(t *testing.T, test func(*rig)) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) { test(as(s, servertest.Token)) })
}

func as(s *servertest.Server, token string) *rig {
	return &rig{s, sqs.New(sqs.Options{
		BaseEndpoint: new("http://reknock.test"), Region: "eu-west-1", HTTPClient: &http.Client{Transport: s.Transport()},
		Credentials: credentials.NewStaticCredentialsProvider("any", "any", token), Retryer: aws.NopRetryer{},
	}), token}
}

func (r *rig) granted(grant string) *rig { return as(r.Server, r.Token(grant)) }

func arn(queue string) string { return "arn:aws:sqs:eu-west-1:123456789012:" + queue }

// create takes attributes as names and values in turn.
func (r *rig) create(name string, attributes ...string) string {
	r.Helper()
	given := map[string]string{"FifoQueue": fmt.Sprint(strings.HasSuffix(name, ".fifo"))}
	for i := 0; i < len(attributes); i += 2 {
		given[attributes[i]] = attributes[i+1]
	}
	out, err := r.aws.CreateQueue(r.Context(), &sqs.CreateQueueInput{QueueName: &name, Attributes: given})
	r.Check(err)
	return *out.QueueUrl
}

func policy(dlq string, receives int) string {
	return fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":%d}`, arn(dlq), receives)
}

func (r *rig) send(queue, body string, options ...func(*sqs.SendMessageInput)) *sqs.SendMessageOutput {
	r.Helper()
	in := &sqs.SendMessageInput{QueueUrl: &queue, MessageBody: &body}
	for _, option := range options {
		option(in)
	}
	out, err := r.aws.SendMessage(r.Context(), in)
	r.Check(err)
	return out
}

func inGroup(group, id string) func(*sqs.SendMessageInput) {
	return func(in *sqs.SendMessageInput) { in.MessageGroupId, in.MessageDeduplicationId = &group, &id }
}

// receive takes up to ten, with all of their attributes.
func (r *rig) receive(queue string, options ...func(*sqs.ReceiveMessageInput)) []types.Message {
	r.Helper()
	in := &sqs.ReceiveMessageInput{
		QueueUrl: &queue, MaxNumberOfMessages: 10, MessageAttributeNames: []string{"All"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	}
	for _, option := range options {
		option(in)
	}
	out, err := r.aws.ReceiveMessage(r.Context(), in)
	r.Check(err)
	return out.Messages
}

func waiting(in *sqs.ReceiveMessageInput) { in.WaitTimeSeconds = 20 }

func (r *rig) one(queue string, options ...func(*sqs.ReceiveMessageInput)) types.Message {
	r.Helper()
	messages := r.receive(queue, options...)
	if len(messages) != 1 {
		r.Fatalf("%s had %d messages, and should have one", queue, len(messages))
	}
	return messages[0]
}

func bodies(messages []types.Message) (all []string) {
	for _, m := range messages {
		all = append(all, *m.Body)
	}
	return all
}

func (r *rig) delete(queue string, m types.Message) error {
	_, err := r.aws.DeleteMessage(r.Context(), &sqs.DeleteMessageInput{QueueUrl: &queue, ReceiptHandle: m.ReceiptHandle})
	return err
}

func (r *rig) hide(queue string, m types.Message, seconds int32) error {
	_, err := r.aws.ChangeMessageVisibility(r.Context(), &sqs.ChangeMessageVisibilityInput{QueueUrl: &queue, ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: seconds})
	return err
}

// fail gives up on all that a queue has, until nothing comes back.
func (r *rig) fail(queue string) {
	r.Helper()
	for messages := r.receive(queue); len(messages) > 0; messages = r.receive(queue) {
		for _, m := range messages {
			r.Check(r.hide(queue, m, 0))
		}
	}
}

func (r *rig) attributes(queue string) map[string]string {
	r.Helper()
	out, err := r.aws.GetQueueAttributes(r.Context(), &sqs.GetQueueAttributesInput{QueueUrl: &queue, AttributeNames: []types.QueueAttributeName{"All"}})
	r.Check(err)
	return out.Attributes
}

// depth is the messages that are visible, in flight and delayed.
func (r *rig) depth(queue string) string {
	r.Helper()
	a := r.attributes(queue)
	return a["ApproximateNumberOfMessages"] + " " + a["ApproximateNumberOfMessagesNotVisible"] + " " + a["ApproximateNumberOfMessagesDelayed"]
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return strings.TrimPrefix(refusal.ErrorCode(), "AWS.SimpleQueueService.")
	}
	return fmt.Sprint(err)
}

// answer is one as it was on the wire.
type answer struct {
	status int
	header http.Header
	body   string
}

func (r *rig) request(method, path, body string, headers ...string) answer {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Context(), method, "http://reknock.test"+path, strings.NewReader(body))
	r.Check(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.Transport().RoundTrip(request)
	r.Check(err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	r.Check(err)
	return answer{response.StatusCode, response.Header, string(data)}
}

// call sends what the SDK would not.
func (r *rig) call(action, body string, headers ...string) answer {
	r.Helper()
	return r.request(http.MethodPost, "/", body, append([]string{"X-Amz-Target", "AmazonSQS." + action, "X-Amz-Security-Token", r.token}, headers...)...)
}

// code is OK for a success.
func (a answer) code() string {
	code, _, _ := strings.Cut(a.header.Get("X-Amzn-Query-Error"), ";")
	return cmp.Or(strings.TrimPrefix(code, "AWS.SimpleQueueService."), "OK")
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}
