package conformance

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/sandbox"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// moto is a stand-in that forgets all when it ends. So what stops and starts is a proxy in front of it, which also does the TLS.
type moto struct {
	*host
	behind   *url.URL
	client   *sqs.Client
	suffix   string
	refusing atomic.Bool
}

func startSQS(t *testing.T) rig  { return startMoto(t, "") }
func startFIFO(t *testing.T) rig { return startMoto(t, ".fifo") }

func startMoto(t *testing.T, suffix string) rig {
	program, server := sandbox.Moto.OrSkip(t), newHost(t)
	r := &moto{host: newHost(t), behind: &url.URL{Scheme: "http", Host: server.address()}, suffix: suffix}
	r.client = sqs.New(sqs.Options{
		Region: "eu-west-1", BaseEndpoint: new(r.behind.String()), Retryer: aws.NopRetryer{}, Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", ""),
	})
	server.run(t, func(ctx context.Context) error {
		_, err := r.client.ListQueues(ctx, &sqs.ListQueuesInput{})
		return err
	}, program, "--host", "127.0.0.1", "--port", fmt.Sprint(server.port))
	r.start(t)
	return r
}

func (r *moto) start(t *testing.T) {
	listener, err := tls.Listen("tcp", r.address(), r.tls(t))
	check(t, err)
	proxy, quiet := httputil.NewSingleHostReverseProxy(r.behind), log.New(io.Discard, "", 0)
	proxy.ErrorLog = quiet
	front := &http.Server{ErrorLog: quiet, Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !r.refusing.Load() || request.Header.Get("X-Amz-Target") != "AmazonSQS.SendMessage" {
			proxy.ServeHTTP(w, request)
			return
		}
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"__type":"com.amazonaws.sqs#MissingParameter","message":"The request must contain the parameter MessageGroupId."}`)
	})}
	go func() { _ = front.Serve(listener) }()
	r.halt = func() { front.Close() }
}

func (r *moto) traits() traits {
	return traits{kind: "sqs", small: true, textOnly: true, ordered: r.suffix != "", class: "max_receives"}
}

func (r *moto) connector(password, trust string) string {
	return fmt.Sprintf("{region: eu-west-1, endpoint: 'https://%s', access_key_id: dummy, secret_access_key: %q, tls: %s}", r.address(), password, trust)
}

func (r *moto) declare(t *testing.T, settings map[string]string) string {
	return r.declareAs(t, r.newName()+r.suffix, settings)
}

func (r *moto) declareAs(t *testing.T, name string, settings map[string]string) string {
	if settings["MaximumMessageSize"] = fmt.Sprint(tooLarge); r.suffix != "" {
		settings["FifoQueue"] = "true"
	}
	_, err := r.client.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: &name, Attributes: settings})
	check(t, err)
	return name
}

func (r *moto) create(t *testing.T) string {
	return r.declare(t, map[string]string{"VisibilityTimeout": "3"})
}

func (r *moto) createWithDLQ(t *testing.T) (place, dlq string) {
	dlq = r.declare(t, map[string]string{})
	policy := `{"maxReceiveCount":1,"deadLetterTargetArn":"arn:aws:sqs:eu-west-1:123456789012:` + dlq + `"}`
	return r.declare(t, map[string]string{"RedrivePolicy": policy}), dlq
}

func (r *moto) createStrict(t *testing.T) string {
	place, _ := r.createWithDLQ(t)
	_, err := r.client.SetQueueAttributes(t.Context(), &sqs.SetQueueAttributesInput{QueueUrl: r.url(place), Attributes: map[string]string{"VisibilityTimeout": "1"}})
	check(t, err)
	return place
}

func (r *moto) remake(t *testing.T, place string) {
	_, err := r.client.DeleteQueue(t.Context(), &sqs.DeleteQueueInput{QueueUrl: r.url(place)})
	check(t, err)
	r.declareAs(t, place, map[string]string{})
}

func (r *moto) refuseAll(*testing.T) func() {
	r.refusing.Store(true)
	return func() { r.refusing.Store(false) }
}

func (r *moto) url(place string) *string { return new(r.behind.String() + "/123456789012/" + place) }

func (r *moto) put(t *testing.T, place string, messages ...message) {
	for _, m := range messages {
		in := &sqs.SendMessageInput{QueueUrl: r.url(place), MessageBody: &m.body, MessageAttributes: map[string]types.MessageAttributeValue{}}
		for name, value := range m.headers {
			in.MessageAttributes[name] = types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
		}
		if r.suffix != "" {
			in.MessageGroupId, in.MessageDeduplicationId = new(cmp.Or(m.group, client.NewID())), new(client.NewID())
		}
		_, err := r.client.SendMessage(t.Context(), in)
		check(t, err)
	}
}

func (r *moto) receive(t *testing.T, place string) []types.Message {
	out, err := r.client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{
		QueueUrl: r.url(place), MaxNumberOfMessages: 10, VisibilityTimeout: 60,
		MessageAttributeNames: []string{"All"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	})
	check(t, err)
	return out.Messages
}

func (r *moto) take(t *testing.T, place string) (all []message) {
	for _, got := range r.receive(t, place) {
		m := message{body: *got.Body, group: got.Attributes["MessageGroupId"], headers: map[string]string{}}
		for name, value := range got.MessageAttributes {
			m.headers[name] = aws.ToString(value.StringValue)
		}
		_, err := r.client.DeleteMessage(t.Context(), &sqs.DeleteMessageInput{QueueUrl: r.url(place), ReceiptHandle: got.ReceiptHandle})
		check(t, err)
		all = append(all, m)
	}
	return all
}

// reject hands back what it receives. The receive after that moves it.
func (r *moto) reject(t *testing.T, place string, n int) {
	for n > 0 {
		for _, m := range r.receive(t, place) {
			_, err := r.client.ChangeMessageVisibility(t.Context(), &sqs.ChangeMessageVisibilityInput{QueueUrl: r.url(place), ReceiptHandle: m.ReceiptHandle})
			check(t, err)
			n--
		}
	}
	check(t, r.Await("the dead-lettering", func(ctx context.Context) error {
		r.receive(t, place)
		left, err := r.client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: r.url(place), AttributeNames: []types.QueueAttributeName{"All"}})
		if err == nil && left.Attributes["ApproximateNumberOfMessages"]+left.Attributes["ApproximateNumberOfMessagesNotVisible"] != "00" {
			err = errors.New("some are left")
		}
		return err
	}))
}

func tenAttributesComeOutWithTheirTypes(t *testing.T, r *moto) {
	in, out := r.create(t), r.create(t)
	sent := map[string]types.MessageAttributeValue{
		"bytes": {DataType: new("Binary.png"), BinaryValue: []byte{0, 255}}, "traceparent": {DataType: new("String"), StringValue: new(traceparent)},
	}
	for i := range 8 {
		sent[fmt.Sprint("n", i)] = types.MessageAttributeValue{DataType: new("Number.float"), StringValue: new("1.5")}
	}
	request := &sqs.SendMessageInput{QueueUrl: r.url(in), MessageBody: new("1"), MessageAttributes: sent}
	if r.suffix != "" {
		request.MessageGroupId, request.MessageDeduplicationId = new("g"), new("d")
	}
	_, err := r.client.SendMessage(t.Context(), request)
	check(t, err)
	n := start(t, r, config(t, r, pushing(r, out, "")+receiving(r, in, "queues: [out]")))
	n.Eventually("the push", func() bool { return n.Counts("out").Delivered == 1 })
	n.Equal(r.receive(t, out)[0].MessageAttributes, sent)
}

// whatSQSHasNoPlaceForGoesInOneAttribute goes through SQS twice.
func whatSQSHasNoPlaceForGoesInOneAttribute(t *testing.T, r *moto) {
	between, place := r.create(t), r.create(t)
	want := map[string]string{"AWS.x": "1", "a b": "2", "empty": "", "control": "\x00\uffff"}
	for i := range 12 {
		want[fmt.Sprint("h", i)] = "v"
	}
	headers, err := json.Marshal(want)
	check(t, err)
	first := start(t, r, config(t, r, pushing(r, between, "")))
	first.send("1", `"headers":`+string(headers))
	n := start(t, r, config(t, r, pushing(r, place, "")+receiving(r, between, "queues: [out]")))
	got := n.arrived(place, 1)[0].headers
	d := servertest.All(n.Server, n.Client.Deliveries(t.Context(), client.DeliveryFilter{}))[0]
	n.Equal([]any{len(got), got["idempotency-key"], got["h0"]}, []any{10, d.Key, "v"})
	check(t, json.Unmarshal([]byte(got["reknock-headers"]), &got))
	for name, value := range want {
		n.Equal([]string{name, got[name]}, []string{name, value})
	}
	n.Equal(got["reknock-attempt"], "1")
}
