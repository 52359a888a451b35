package sqs

import (
	"context"
	"maps"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
)

type tags struct {
	Tags map[string]string `json:",omitempty"`
}

type tagRequest struct {
	ofQueue
	tags
}

type untagRequest struct {
	ofQueue
	TagKeys []string
}

func checkTags(queue string, all map[string]string) error {
	if len(all) > limit.Tags {
		return invalidParameter.with("Too many tags added for queue %.128s.", queue)
	}
	return nil
}

func (d *door) listQueueTags(ctx context.Context, c call, in ofQueue) (tags, error) {
	q, err := d.describe(ctx, c, in)
	if err != nil {
		return tags{}, err
	}
	return tags{q.SQS.Tags}, c.Who.NeedsAllTenants()
}

func (d *door) tagQueue(ctx context.Context, c call, in tagRequest) (empty, error) {
	return d.revise(ctx, c, in.ofQueue, func(s client.QueueSettings) (client.QueueSettings, error) {
		if len(in.Tags) == 0 {
			return s, missing("Tags")
		} else if err := checkTags(s.Name, in.Tags); err != nil {
			return s, err
		}
		all := map[string]string{}
		maps.Copy(all, s.SQS.Tags)
		maps.Copy(all, in.Tags)
		s.SQS.Tags = all
		return s, checkTags(s.Name, all)
	})
}

func (d *door) untagQueue(ctx context.Context, c call, in untagRequest) (empty, error) {
	return d.revise(ctx, c, in.ofQueue, func(s client.QueueSettings) (client.QueueSettings, error) {
		if len(in.TagKeys) == 0 {
			return s, invalidParameter.with("Tag keys must be between 1 and %d characters in length.", limit.TagKey)
		}
		for _, key := range in.TagKeys {
			delete(s.SQS.Tags, key)
		}
		return s, nil
	})
}
