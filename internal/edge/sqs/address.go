package sqs

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/refuse"
)

// A server has one set of queues, so of a URL or an ARN that it is given only the name counts.

// account stands in the place of one of AWS.
const account = "123456789012"

// nameIn returns "" unless a URL ends in what could name a queue. A bare name will do.
func nameIn(url string) string {
	url = strings.TrimSuffix(strings.TrimSpace(url), "/")
	name := url[strings.LastIndexByte(url, '/')+1:]
	if refuse.UnlessName("", name) != nil {
		return ""
	}
	return name
}

var arnForm = regexp.MustCompile(`^arn:[\w-]+:sqs:[\w-]*:\d*:([^:/]+)$`)

// nameInARN is nameIn for an ARN.
func nameInARN(arn string) string {
	if parts := arnForm.FindStringSubmatch(strings.TrimSpace(arn)); parts != nil {
		return nameIn(parts[1])
	}
	return ""
}

// ofQueue is the part of a request that names a queue.
type ofQueue struct {
	QueueURL string `json:"QueueUrl"`
}

func (q ofQueue) name() (string, error) {
	if q.QueueURL == "" {
		return "", missing("QueueUrl")
	} else if name := nameIn(q.QueueURL); name != "" {
		return name, nil
	}
	return "", errNoQueue
}

// recent returns the queue of a call about messages.
func (d *door) recent(ctx context.Context, c call, q ofQueue) (*catalog.Description, error) {
	name, err := q.name()
	if err != nil {
		return nil, err
	}
	return d.Catalog.Recent(ctx, c.Who, name)
}

// describe returns the queue of any other call.
func (d *door) describe(ctx context.Context, c call, q ofQueue) (*catalog.Description, error) {
	name, err := q.name()
	if err != nil {
		return nil, err
	}
	return d.Catalog.Describe(ctx, c.Who, name)
}

// urlOf returns a queue's URL as the caller reaches it. A false claim of a proxy's harms only its sender, so none has to be trusted.
func (c call) urlOf(queue string) string {
	scheme := "http"
	if c.request.TLS != nil {
		scheme = "https"
	}
	scheme, host := cmp.Or(c.forwarded("proto"), scheme), cmp.Or(c.forwarded("host"), c.request.Host)
	return scheme + "://" + host + strings.TrimSuffix(c.forwarded("prefix"), "/") + "/" + account + "/" + queue
}

// forwarded returns what the first proxy has said, in the header of RFC 7239 or in its forerunners.
func (c call) forwarded(field string) string {
	first := func(header string) string {
		value, _, _ := strings.Cut(c.request.Header.Get(header), ",")
		return strings.TrimSpace(value)
	}
	for pair := range strings.SplitSeq(first("Forwarded"), ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, field) {
			return strings.Trim(value, `"`)
		}
	}
	return first("X-Forwarded-" + field)
}

var signedRegion = regexp.MustCompile(`Credential=[^,]*/\d{8}/([\w-]+)/`)

// arnOf returns a queue's ARN in the region that the caller has signed for.
func (c call) arnOf(queue string) string {
	region := "us-east-1"
	if parts := signedRegion.FindStringSubmatch(c.request.Header.Get("Authorization")); parts != nil {
		region = parts[1]
	}
	return "arn:aws:sqs:" + region + ":" + account + ":" + queue
}
