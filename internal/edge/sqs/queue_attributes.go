package sqs

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/reknock/reknock/client"
)

type queueAttributes struct {
	Attributes map[string]string `json:",omitempty"`
}

type setRequest struct {
	ofQueue
	queueAttributes
}

type getRequest struct {
	ofQueue
	AttributeNames []string
}

func (d *door) setQueueAttributes(ctx context.Context, c call, in setRequest) (empty, error) {
	given := trimmed(in.Attributes)
	return d.revise(ctx, c, in.ofQueue, func(s client.QueueSettings) (client.QueueSettings, error) {
		if len(given) == 0 {
			return s, missing("Attributes")
		}
		return configure(s, given)
	})
}

// The attributes that are counts.
const (
	visibleCount = "ApproximateNumberOfMessages"
	hiddenCount  = "ApproximateNumberOfMessagesNotVisible"
	delayedCount = "ApproximateNumberOfMessagesDelayed"
)

func isCount(name string) bool {
	return name == visibleCount || name == hiddenCount || name == delayedCount
}

func (d *door) getQueueAttributes(ctx context.Context, c call, in getRequest) (none queueAttributes, _ error) {
	q, err := d.describe(ctx, c, in.ofQueue)
	if err != nil {
		return none, err
	}
	all := showSettings(c, &q.QueueSettings)
	all["QueueArn"], all["CreatedTimestamp"], all["LastModifiedTimestamp"] = c.arnOf(q.Name), timestamp(q.CreatedAt), timestamp(q.ChangedAt)
	for _, name := range in.AttributeNames {
		if _, isSetting := settings[name]; !isSetting && all[name] == "" && !isCount(name) && name != "All" {
			return none, unknownAttribute(name)
		}
	}
	// Counts are for the scope read. Those who lack it and ask for all get the rest.
	wantsAll := slices.Contains(in.AttributeNames, "All")
	if slices.ContainsFunc(in.AttributeNames, isCount) || wantsAll && c.Who.Has(client.ScopeRead) && !c.Who.Customer() {
		err = d.addCounts(ctx, c, q.Name, all)
	}
	maps.DeleteFunc(all, func(name, value string) bool {
		return value == "" || !wantsAll && !slices.Contains(in.AttributeNames, name)
	})
	return queueAttributes{all}, err
}

func (d *door) addCounts(ctx context.Context, c call, queue string, all map[string]string) error {
	if err := c.Who.Needs(client.ScopeRead); err != nil {
		return err
	}
	depth, err := d.Catalog.Depth(ctx, c.Who, queue)
	all[visibleCount], all[hiddenCount], all[delayedCount] = strconv.Itoa(depth.Visible), strconv.Itoa(depth.Hidden), strconv.Itoa(depth.Delayed)
	return err
}

// timestamp is 0 for a time that is not known.
func timestamp(t time.Time) string { return strconv.FormatInt(max(t.Unix(), 0), 10) }
