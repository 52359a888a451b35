package interop

import (
	"context"
	"crypto/rand"
	"errors"
	"testing"
	_ "unsafe" // for go:linkname

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"gocloud.dev/pubsub/awssnssqs"
	"gocloud.dev/pubsub/driver"
	"gocloud.dev/pubsub/drivertest"
)

// The suite wants the drivers themselves, whose constructors their package does not export.

//go:linkname openTopic gocloud.dev/pubsub/awssnssqs.openSQSTopic
func openTopic(context.Context, *sqs.Client, string, *awssnssqs.TopicOptions) driver.Topic

//go:linkname openSubscription gocloud.dev/pubsub/awssnssqs.openSubscription
func openSubscription(context.Context, *sqs.Client, string, *awssnssqs.SubscriptionOptions) driver.Subscription

func TestTheConformanceSuiteOfGoCloudPasses(t *testing.T) {
	endpoint := "http://" + serve(t)
	client := sqs.New(sqs.Options{BaseEndpoint: &endpoint, Region: "any", Credentials: credentials.NewStaticCredentialsProvider("any", "any", token)})
	drivertest.RunConformanceTests(t, func(context.Context, *testing.T) (drivertest.Harness, error) {
		return &harness{client: client, missing: endpoint + "/123456789012/missing"}, nil
	}, nil)
}

// harness serves one test. SQS has no topics, so the suite's topic sends to a queue for each subscription.
type harness struct {
	client  *sqs.Client
	missing string
	topic   *fanOut
}

type fanOut struct {
	driver.Topic
	queues []driver.Topic
}

func (f *fanOut) SendBatch(ctx context.Context, messages []*driver.Message) (err error) {
	for _, queue := range f.queues {
		err = errors.Join(err, queue.SendBatch(ctx, messages))
	}
	return err
}

func (h *harness) CreateTopic(ctx context.Context, _ string) (driver.Topic, func(), error) {
	h.topic = &fanOut{Topic: openTopic(ctx, h.client, h.missing, &awssnssqs.TopicOptions{})}
	return h.topic, func() {}, nil
}

func (h *harness) CreateSubscription(ctx context.Context, _ driver.Topic, _ string) (driver.Subscription, func(), error) {
	created, err := h.client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new(rand.Text())})
	if err != nil {
		return nil, nil, err
	}
	h.topic.queues = append(h.topic.queues, openTopic(ctx, h.client, *created.QueueUrl, &awssnssqs.TopicOptions{}))
	return openSubscription(ctx, h.client, *created.QueueUrl, &awssnssqs.SubscriptionOptions{}), func() {}, nil
}

func (h *harness) MakeNonexistentTopic(ctx context.Context) (driver.Topic, error) {
	return openTopic(ctx, h.client, h.missing, &awssnssqs.TopicOptions{}), nil
}

func (h *harness) MakeNonexistentSubscription(ctx context.Context) (driver.Subscription, func(), error) {
	return openSubscription(ctx, h.client, h.missing, &awssnssqs.SubscriptionOptions{}), func() {}, nil
}

func (*harness) Close()                              {}
func (*harness) MaxBatchSizes() (send, ack int)      { return 10, 10 }
func (*harness) SupportsMultipleSubscriptions() bool { return true }
