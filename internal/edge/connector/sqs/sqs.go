// Package sqs speaks to Amazon SQS, with standard and with FIFO queues.
package sqs

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/sqs/message"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// Settings are those of the config file. What is left out is found as the AWS CLI would find it.
type Settings struct {
	Region          string         `json:"region,omitzero" doc:"Default: as the AWS CLI finds it."`
	Endpoint        string         `json:"endpoint,omitzero" doc:"A URL in the place of that of AWS."`
	Profile         string         `json:"profile,omitzero" doc:"One of the AWS CLI's. Without it or a key, credentials are found as the AWS CLI finds them, roles included."`
	AccessKeyID     string         `json:"access_key_id,omitzero" doc:"With secret_access_key."`
	SecretAccessKey string         `json:"secret_access_key,omitzero" doc:"With access_key_id."`
	SessionToken    string         `json:"session_token,omitzero" doc:"For temporary credentials."`
	TLS             *connector.TLS `json:"tls,omitzero" doc:"As rabbitmq.tls."`
}

type driver struct{ Settings }

// New checks the settings, and does not connect yet.
func New(s Settings) (connector.Driver, error) {
	if (s.AccessKeyID == "") != (s.SecretAccessKey == "") {
		return nil, refuse.Invalid("access_key_id", "and secret_access_key go together; leave both out to use the machine's role")
	}
	s.Endpoint = clean.Unquote(s.Endpoint)
	if u, err := url.Parse(s.Endpoint); s.Endpoint != "" && (err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil) {
		return nil, refuse.Invalid("endpoint", "must be like https://HOST:PORT")
	}
	_, err := s.TLS.Config("")
	return driver{s}, err
}

func (d driver) Secrets() []string { return []string{d.AccessKeyID, d.SecretAccessKey, d.SessionToken} }

func (driver) Check(to client.Destination) error { return connector.UnlessPlain(to, "queue") }

func (driver) CheckSubscription(s connector.Subscription) error {
	if message.IsFIFO(s.From) != message.IsFIFO(s.SetAside) {
		return refuse.Invalid("set_aside", "must be a FIFO queue if from is one, and only then")
	}
	return connector.UnlessQueue(s)
}

func (driver) SetAsideName(from string) string {
	const longest = 80
	name, isFIFO := strings.CutSuffix(from[strings.LastIndex(from, "/")+1:], message.FIFO)
	suffix := connector.SetAsideSuffix
	if isFIFO {
		suffix += message.FIFO
	}
	return name[:min(len(name), longest-len(suffix))] + suffix
}

func (d driver) Dial(ctx context.Context) (connector.Conn, error) { return d.dial(ctx) }

type conn struct {
	*sqs.Client
	urls sync.Map // of queues, by name
}

func (d driver) dial(ctx context.Context) (*conn, error) {
	trust, err := d.TLS.Config("")
	if err != nil {
		return nil, err
	}
	web := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.TLSClientConfig, t.MaxIdleConnsPerHost = trust, limit.Pushes })
	options := []func(*config.LoadOptions) error{
		config.WithRegion(d.Region), config.WithSharedConfigProfile(d.Profile), config.WithBaseEndpoint(d.Endpoint),
		config.WithHTTPClient(web), config.WithLogger(logging.Nop{}),
	}
	if d.AccessKeyID != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(d.AccessKeyID, d.SecretAccessKey, d.SessionToken)))
	}
	found, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, err
	} else if found.Region == "" {
		return nil, errors.New("it has no region; set sqs.region, or AWS_REGION")
	}
	if _, err := found.Credentials.Retrieve(ctx); err != nil {
		return nil, connector.Refusal(delivery.Unavailable, connector.ClassAuth, "no AWS credentials were found: %v", err)
	}
	return &conn{Client: sqs.NewFromConfig(found, func(o *sqs.Options) { o.Retryer = aws.NopRetryer{} })}, nil
}

func (*conn) Broken() bool { return false }

// Close leaves idle connections to time out.
func (*conn) Close() {}

// Ping takes a denial for a sign of life: SQS has then accepted the credentials, and a role need not be allowed to list.
func (c *conn) Ping(ctx context.Context) error {
	_, err := c.ListQueues(ctx, &sqs.ListQueuesInput{MaxResults: new(int32(1))})
	if strings.HasPrefix(codeOf(err), "AccessDenied") {
		return nil
	}
	return judge(err)
}

func (c *conn) url(ctx context.Context, queue string) (*string, error) {
	if strings.Contains(queue, "://") {
		return &queue, nil
	} else if known, ok := c.urls.Load(queue); ok {
		return known.(*string), nil
	}
	found, err := c.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &queue})
	if err = judge(err); connector.ClassOf(err) == connector.ClassUnroutable {
		return nil, connector.Refusal(delivery.Unavailable, connector.ClassUnroutable, "SQS has no queue %s, or may not show it", queue)
	} else if err != nil {
		return nil, err
	}
	c.urls.Store(queue, found.QueueUrl)
	return found.QueueUrl, nil
}

func codeOf(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return strings.TrimPrefix(answer.ErrorCode(), "AWS.SimpleQueueService.")
	}
	return ""
}

// judge reads the errors of the SQS API. It quotes no answer about credentials, which repeats the request with its token.
func judge(err error) error {
	answer, answered := errors.AsType[smithy.APIError](err)
	if network, ok := errors.AsType[*url.Error](err); ok {
		return network.Err
	} else if !answered {
		return err
	}
	code, status := codeOf(err), 0
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		status = response.HTTPStatusCode()
	}
	refusal := func(kind delivery.Kind, class string) *connector.Fault {
		return connector.Refusal(kind, class, "SQS answers %s", code).Quoting(answer.ErrorMessage())
	}
	switch {
	case strings.Contains(code, "Throttl") || code == "OverLimit" || status == http.StatusTooManyRequests:
		return refusal(delivery.Throttled, "throttled")
	case status == http.StatusRequestEntityTooLarge || strings.Contains(answer.ErrorMessage(), "must be shorter than"):
		return refusal(delivery.Permanent, connector.ClassTooLarge)
	case code == "InvalidMessageContents" || strings.Contains(code, "Parameter") && aboutMessage.MatchString(answer.ErrorMessage()):
		return refusal(delivery.Permanent, connector.ClassBadPayload)
	case strings.HasPrefix(strings.ToUpper(code), "KMS"): // about the queue's key, and not about credentials
		return refusal(delivery.Unavailable, "refused")
	case code == "NonExistentQueue" || code == "QueueDoesNotExist" || code == "InvalidAddress":
		return refusal(delivery.Unavailable, connector.ClassUnroutable)
	case status == http.StatusForbidden || status == http.StatusUnauthorized || authCode.MatchString(code):
		return refusal(delivery.Unavailable, connector.ClassAuth).Quoting("")
	case status >= http.StatusInternalServerError:
		return connector.MaybeSent(refusal(delivery.Unavailable, "http_"+strconv.Itoa(status)))
	}
	return refusal(delivery.Unavailable, "refused")
}

// aboutMessage tells a parameter that is the message's from one that would be as wrong for any other, such as a group that the queue wants.
var aboutMessage = regexp.MustCompile(`(?i)message ?(\(\w+\) )?(attribute|body)|invalid binary character|trace ?header`)

var authCode = regexp.MustCompile(`AccessDenied|Signature|Token|Security|UnrecognizedClient`)
