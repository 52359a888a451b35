package sqs

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/sqs/message"
)

const (
	defaultReceives = "10"
	mostReceives    = 1000
)

type redrivePolicy struct {
	Target   string         `json:"deadLetterTargetArn"`
	Receives jsontext.Value `json:"maxReceiveCount"` // a number, or the text of one
}

func invalidPolicy(name, reason string) error {
	return invalidParameter.with("Value for parameter %s is invalid. Reason: %s", name, reason)
}

func showRedrivePolicy(c call, s *client.QueueSettings) string {
	if s.SQS.DeadLetterQueue == "" {
		return ""
	}
	shown, _ := json.Marshal(redrivePolicy{c.arnOf(s.SQS.DeadLetterQueue), jsontext.Value(strconv.Itoa(s.Retry.MaxAttempts))}) // it is ASCII
	return string(shown)
}

func setRedrivePolicy(s *client.QueueSettings, name, value string) error {
	var p redrivePolicy
	if json.Unmarshal([]byte(cmp.Or(value, "{}")), &p, json.RejectUnknownMembers(true)) != nil {
		return invalidPolicy(name, "It is not a JSON object with deadLetterTargetArn and maxReceiveCount.")
	} else if p.Target == "" && p.Receives == nil {
		if s.SQS.DeadLetterQueue != "" {
			s.SQS.DeadLetterQueue, s.Retry.MaxAttempts = "", limit.Attempts
		}
		return nil
	}
	receives, err := strconv.Atoi(strings.Trim(cmp.Or(string(p.Receives), defaultReceives), `"`))
	switch {
	case err != nil || receives < 1 || receives > mostReceives:
		return invalidPolicy(name, "Invalid value for maxReceiveCount, valid values are from 1 to 1000 both inclusive.")
	case nameInARN(p.Target) == "":
		return invalidPolicy(name, "Invalid value for deadLetterTargetArn.")
	case message.IsFIFO(s.Name) != message.IsFIFO(p.Target):
		return invalidPolicy(name, "Dead-letter queue must be same type of queue as the source.")
	}
	s.SQS.DeadLetterQueue, s.Retry.MaxAttempts = nameInARN(p.Target), receives
	return nil
}

const byQueue = "byQueue"

type allowPolicy struct {
	Permission string   `json:"redrivePermission"`
	Sources    []string `json:"sourceQueueArns,omitempty"`
}

func showAllowPolicy(c call, s *client.QueueSettings) string {
	p := allowPolicy{Permission: s.SQS.RedrivePermission}
	if p.Permission == "" {
		return ""
	}
	for _, source := range s.SQS.AllowedSources {
		p.Sources = append(p.Sources, c.arnOf(source))
	}
	shown, _ := json.Marshal(p) // it is ASCII
	return string(shown)
}

func setAllowPolicy(s *client.QueueSettings, name, value string) error {
	var p allowPolicy
	err := json.Unmarshal([]byte(cmp.Or(value, "{}")), &p, json.RejectUnknownMembers(true))
	if err != nil || !slices.Contains([]string{"", "allowAll", "denyAll", byQueue}, p.Permission) || (p.Permission == byQueue) != (len(p.Sources) > 0) {
		return invalidPolicy(name, "redrivePermission must be allowAll, denyAll, or byQueue with sourceQueueArns.")
	}
	s.SQS.RedrivePermission, s.SQS.AllowedSources = p.Permission, nil
	for _, arn := range p.Sources {
		if nameInARN(arn) == "" || len(p.Sources) > limit.AllowedSources {
			return invalidPolicy(name, "sourceQueueArns must have the ARNs of up to 10 queues.")
		}
		s.SQS.AllowedSources = append(s.SQS.AllowedSources, nameInARN(arn))
	}
	return nil
}

type sourcesRequest struct {
	ofQueue
	paging
}

type sourcesAnswer struct {
	URLs      []string `json:"queueUrls"`
	NextToken string   `json:",omitzero"`
}

func (d *door) listSources(ctx context.Context, c call, in sourcesRequest) (sourcesAnswer, error) {
	q, err := d.describe(ctx, c, in.ofQueue)
	if err != nil {
		return sourcesAnswer{}, err
	}
	found, err := d.list(ctx, c, catalog.Filter{DeadLetterQueue: q.Name}, in.paging)
	return sourcesAnswer(found), err
}
