package publish

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/fair"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store"
)

// draft is an event that has been checked as far as it can be without the store.
type draft struct {
	client.Event
	generatedID bool
	overfill    bool   // see Relayed
	repeatKey   string // see Message.Key
	checksum    int64
	digest      string // of its id
	trace       delivery.Trace
	metadata    store.Metadata
	refusal     error
	own         *Own // if it is the server's
}

func newDraft(who auth.Caller, e client.Event, attributes string, mostBytes int) draft {
	metadata, metadataErr := NewMetadata(e.Headers, attributes)
	d := draft{Event: e, metadata: metadata, refusal: cmp.Or(
		refuse.UnlessID("id", e.ID),
		refuse.UnlessID("entity", e.Entity),
		refuse.UnlessID("tenant", e.Tenant),
		refuse.UnlessCount("priority", e.Priority, fair.Last),
		checkOrderKey(e.OrderKey),
		refuse.UnlessID("replace_key", e.ReplaceKey),
		CheckRoute(e),
		who.NeedsRoute(&e, e.Queues),
		refuse.UnlessValueWithin("payload", e.Payload, mostBytes),
		metadataErr,
		Timing{e.RunAt, e.Delay}.Check(),
		checkDebounce(e),
	)}
	if e.Traceparent != "" {
		d.trace = delivery.NewTrace(e.Traceparent, e.Tracestate)
		if d.trace == "" {
			d.refusal = cmp.Or(d.refusal, refuse.Invalid("traceparent", "must be as in W3C Trace Context: 00-TRACE_ID-SPAN_ID-FLAGS, in lower-case hex"))
		}
	}
	d.identify()
	d.Queues = slices.Compact(slices.Sorted(slices.Values(e.Queues)))
	return d
}

func (d *draft) identify() {
	d.checksum = store.Checksum(d.Payload)
	if d.ID == "" {
		d.ID, d.generatedID = client.NewID(), true
	}
	d.digest = delivery.EventDigest(d.ID)
}

// CheckRoute refuses an event whose topic and queues could reach nobody.
func CheckRoute(e client.Event) error {
	if e.Topic == "" && len(e.Queues) == 0 {
		return refuse.Invalid("topic", "or queues is required, to say who gets the event")
	}
	if e.Topic != "" {
		if err := topic.Check(e.Topic); err != nil {
			return err
		}
	}
	return refuse.UnlessFew("queues", len(e.Queues), limit.Batch)
}

// checkOrderKey keeps a publisher out of the lines of alerts, which one delayed event would block.
func checkOrderKey(key string) error {
	if strings.HasPrefix(key, client.AlertTopics) {
		return refuse.Invalid("order_key", "may not begin with %s, as those of the server's alerts do", client.AlertTopics)
	}
	return refuse.UnlessID("order_key", key)
}

func checkDebounce(e client.Event) error {
	b := e.Debounce
	switch {
	case b == nil:
		return nil
	case e.Delay != 0 || !e.RunAt.IsZero():
		return refuse.Invalid("debounce", "has its own wait, so it cannot be given with delay or run_at")
	case b.MaxWait != 0 && b.MaxWait < b.Wait:
		return refuse.Invalid("debounce.max_wait", "is %s, which is shorter than wait (%s)", b.MaxWait, b.Wait)
	}
	return cmp.Or(
		refuse.UnlessID("debounce.key", b.Key),
		refuse.UnlessWithin("debounce.wait", b.Wait, 0, limit.Delay),
		refuse.UnlessWithin("debounce.max_wait", b.MaxWait, 0, limit.Delay),
	)
}

func (d *draft) timing() Timing { return Timing{d.RunAt, d.Delay} }
