package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/sync/errgroup"

	"github.com/reknock/reknock/client"
)

// This file holds the SQS door against the native API on the same terms: ten jobs to each call, and ids that the server chooses.

const ten, tensClients = 10, 64

// byTens is a Reknock whose clients come in by one door.
type byTens struct {
	*node
	door
}

type door interface {
	send(ctx context.Context, payloads [][]byte) error
	// take handles up to ten jobs, and completes them.
	take(ctx context.Context, handle func([]byte)) error
}

func throughDoor(open opener, newDoor func(*node, *http.Client) door) opener {
	return func(ctx context.Context, c *cleanup) (queue, error) {
		q, err := open(ctx, c)
		if err != nil {
			return nil, err
		}
		web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2 * tensClients}}
		c.add(web.CloseIdleConnections)
		return byTens{q.(*node), newDoor(q.(*node), web)}, nil
	}
}

func (t byTens) publish(ctx context.Context, _ int, payloads [][]byte) (err error) {
	for batch := range slices.Chunk(payloads, ten) {
		err = cmp.Or(err, t.send(ctx, batch))
	}
	return err
}

func (t byTens) work(ctx context.Context, handle func([]byte)) error {
	consumers, ctx := errgroup.WithContext(ctx)
	for range tensClients {
		consumers.Go(func() error { return repeatedly(func(ctx context.Context) error { return t.take(ctx, handle) })(ctx) })
	}
	return consumers.Wait()
}

type nativeDoor struct{ *client.Client }

func newNativeDoor(n *node, web *http.Client) door {
	return nativeDoor{client.New(n.address(), token, client.WithHTTPClient(web))}
}

func (d nativeDoor) send(ctx context.Context, payloads [][]byte) error {
	events := make([]client.Event, len(payloads))
	for i, payload := range payloads {
		events[i] = client.Event{Queues: []string{queueName}, Payload: payload}
	}
	_, err := d.PublishBatch(ctx, events)
	return err
}

func (d nativeDoor) take(ctx context.Context, handle func([]byte)) error {
	leases, err := d.Consume(ctx, client.ConsumeRequest{Queue: queueName, Max: ten, Wait: client.Duration(time.Second)})
	if len(leases) == 0 {
		return err
	}
	acks := make([]client.Settlement, len(leases))
	for i, lease := range leases {
		handle(lease.Payload)
		acks[i] = client.Ack{Receipt: lease.Receipt}
	}
	_, err = d.SettleBatch(ctx, acks)
	return err
}

// sqsDoor has the calls of AWS's SDK, so that a lighter client can stand in for that.
type sqsDoor struct{ sqsClient }

type sqsClient interface {
	SendMessageBatch(context.Context, *sqs.SendMessageBatchInput, ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error)
	ReceiveMessage(context.Context, *sqs.ReceiveMessageInput, ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error)
	DeleteMessageBatch(context.Context, *sqs.DeleteMessageBatchInput, ...func(*sqs.Options)) (*sqs.DeleteMessageBatchOutput, error)
}

func newSDKDoor(n *node, web *http.Client) door {
	return sqsDoor{sqs.New(sqs.Options{
		BaseEndpoint: new("http://" + n.address()), Region: "any", HTTPClient: web, Credentials: credentials.NewStaticCredentialsProvider("any", "any", token),
	})}
}

func (d sqsDoor) send(ctx context.Context, payloads [][]byte) error {
	in := &sqs.SendMessageBatchInput{QueueUrl: new(queueName)}
	for i, payload := range payloads {
		in.Entries = append(in.Entries, types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), MessageBody: new(string(payload))})
	}
	_, err := d.SendMessageBatch(ctx, in)
	return err
}

func (d sqsDoor) take(ctx context.Context, handle func([]byte)) error {
	out, err := d.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: new(queueName), MaxNumberOfMessages: ten, WaitTimeSeconds: 1, VisibilityTimeout: 120})
	if err != nil || len(out.Messages) == 0 {
		return err
	}
	in := &sqs.DeleteMessageBatchInput{QueueUrl: new(queueName)}
	for i, m := range out.Messages {
		handle([]byte(*m.Body))
		in.Entries = append(in.Entries, types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle})
	}
	_, err = d.DeleteMessageBatch(ctx, in)
	return err
}

// bareSQS neither signs nor verifies, and so takes about as much of the shared cores as the native client does.
type bareSQS struct {
	web *http.Client
	url string
}

func newBareDoor(n *node, web *http.Client) door {
	return sqsDoor{bareSQS{web, "http://" + n.address()}}
}

func (b bareSQS) SendMessageBatch(ctx context.Context, in *sqs.SendMessageBatchInput, _ ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error) {
	return callSQS[sqs.SendMessageBatchOutput](ctx, b, "SendMessageBatch", in)
}

func (b bareSQS) ReceiveMessage(ctx context.Context, in *sqs.ReceiveMessageInput, _ ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error) {
	return callSQS[sqs.ReceiveMessageOutput](ctx, b, "ReceiveMessage", in)
}

func (b bareSQS) DeleteMessageBatch(ctx context.Context, in *sqs.DeleteMessageBatchInput, _ ...func(*sqs.Options)) (*sqs.DeleteMessageBatchOutput, error) {
	return callSQS[sqs.DeleteMessageBatchOutput](ctx, b, "DeleteMessageBatch", in)
}

func callSQS[Out any](ctx context.Context, b bareSQS, action string, in any) (*Out, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"X-Amz-Target": {"AmazonSQS." + action}, "X-Amz-Security-Token": {token}}
	response, err := b.web.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		return nil, cmp.Or(err, fmt.Errorf("%s: %s", action, body))
	}
	out := new(Out)
	return out, json.Unmarshal(body, out)
}
