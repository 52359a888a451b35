package sqs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/sqs/message"
	"github.com/reknock/reknock/internal/store"
)

type createRequest struct {
	QueueName  string
	Attributes map[string]string
	Tags       map[string]string `json:"tags,case:ignore"`
}

// errAsAsked ends the write of a queue that is there already.
var errAsAsked = errors.New("the queue is as it was asked for")

func (d *door) createQueue(ctx context.Context, c call, in createRequest) (ofQueue, error) {
	in.Attributes = trimmed(in.Attributes)
	if err := cmp.Or(checkNewName(in.QueueName, strings.EqualFold(in.Attributes["FifoQueue"], "true")), checkTags(in.QueueName, in.Tags)); err != nil {
		return ofQueue{}, err
	}
	err := d.Catalog.Revise(ctx, c.Who, in.QueueName, func(old *client.QueueSettings) (client.QueueSettings, error) {
		if old != nil {
			return *old, in.compare(c, *old)
		}
		s := newQueue(in.QueueName)
		s.SQS.Tags = in.Tags
		return configure(s, in.Attributes)
	})
	if errors.Is(err, errAsAsked) {
		err = nil
	}
	return ofQueue{c.urlOf(in.QueueName)}, err
}

var queueNameForm = regexp.MustCompile(`^[\w-]+$`)

func checkNewName(name string, fifo bool) error {
	const longest = 80
	stem, hasSuffix := strings.CutSuffix(name, message.FIFO)
	switch valid := queueNameForm.MatchString(stem) && len(name) <= longest; {
	case valid && hasSuffix == fifo:
		return nil
	case fifo:
		return invalidParameter.with("The name of a FIFO queue can only include alphanumeric characters, hyphens, or underscores, must end with .fifo suffix and be 1 to 80 in length.")
	}
	return invalidParameter.with("Can only include alphanumeric characters, hyphens, or underscores. 1 to 80 in length")
}

// compare looks only at what the request names, as SQS does.
func (in createRequest) compare(c call, existing client.QueueSettings) error {
	asked, err := configure(existing, in.Attributes)
	if err != nil {
		return err
	}
	is, wanted := showSettings(c, &existing), showSettings(c, &asked)
	for _, name := range slices.Sorted(maps.Keys(in.Attributes)) {
		if is[name] != wanted[name] {
			return queueExists.with("A queue already exists with the same name and a different value for attribute %s", name)
		}
	}
	if len(in.Tags) > 0 && !maps.Equal(in.Tags, existing.SQS.Tags) {
		return queueExists.with("A queue already exists with the same name and different tags")
	}
	return errAsAsked
}

// revise changes the settings of a queue that exists.
func (d *door) revise(ctx context.Context, c call, q ofQueue, change func(client.QueueSettings) (client.QueueSettings, error)) (none empty, _ error) {
	name, err := q.name()
	if err != nil {
		return none, err
	}
	return none, d.Catalog.Revise(ctx, c.Who, name, func(old *client.QueueSettings) (client.QueueSettings, error) {
		if old == nil {
			return client.QueueSettings{}, errNoQueue
		}
		return change(*old)
	})
}

type nameRequest struct{ QueueName string }

func (d *door) getQueueURL(ctx context.Context, c call, in nameRequest) (ofQueue, error) {
	if in.QueueName == "" {
		return ofQueue{}, missing("QueueName")
	} else if nameIn(in.QueueName) != in.QueueName {
		return ofQueue{}, errNoQueue
	}
	_, err := d.Catalog.Describe(ctx, c.Who, in.QueueName)
	return ofQueue{c.urlOf(in.QueueName)}, err
}

type paging struct {
	MaxResults *int
	NextToken  string
}

type listRequest struct {
	paging
	QueueNamePrefix string
}

type listAnswer struct {
	URLs      []string `json:"QueueUrls,omitempty"`
	NextToken string   `json:",omitzero"`
}

func (d *door) listQueues(ctx context.Context, c call, in listRequest) (listAnswer, error) {
	if prefix := in.QueueNamePrefix; prefix != "" && nameIn("x"+prefix) != "x"+prefix { // no name begins so
		return listAnswer{}, nil
	}
	return d.list(ctx, c, catalog.Filter{NameBegins: in.QueueNamePrefix}, in.paging)
}

// list gives a token only to those who have named a size, as SQS does.
func (d *door) list(ctx context.Context, c call, f catalog.Filter, p paging) (answer listAnswer, _ error) {
	size := *cmp.Or(p.MaxResults, new(limit.Batch))
	if err := checkRange("MaxResults", size, 1, limit.Batch); err != nil {
		return answer, err
	}
	found, err := d.Catalog.List(ctx, c.Who, f, client.Page{Limit: size, Cursor: p.NextToken})
	if errors.Is(err, store.ErrBadCursor) {
		return answer, invalid("NextToken", p.NextToken, "It is not one that this list has given.")
	}
	for i := range found.Items {
		answer.URLs = append(answer.URLs, c.urlOf(found.Items[i].Name))
	}
	if p.MaxResults != nil {
		answer.NextToken = found.NextCursor
	}
	return answer, err
}

func (d *door) deleteQueue(ctx context.Context, c call, in ofQueue) (none empty, _ error) {
	name, err := in.name()
	if err == nil {
		_, err = d.Catalog.Delete(ctx, c.Who, name, client.DeleteQueueRequest{Action: client.Action{Reason: "DeleteQueue of an SQS client"}, Force: true})
	}
	return none, err
}

func (d *door) purgeQueue(ctx context.Context, c call, in ofQueue) (none empty, _ error) {
	name, err := in.name()
	if err != nil {
		return none, err
	}
	return none, d.Catalog.Purge(ctx, c.Who, name, "PurgeQueue of an SQS client")
}

func refusePermission(context.Context, call, empty) (empty, error) { return empty{}, errPolicy }
