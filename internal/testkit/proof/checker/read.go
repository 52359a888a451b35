package checker

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
)

// verdict is what a client knows of a request, or of an item in one.
type verdict struct {
	sent, answered time.Time
	left           time.Time // sent, to the nanosecond
	accepted       bool      // it has taken effect
	refused        bool      // it never will. If neither is set, it may have, or may yet
	code           client.Code
}

func (e *exchange) verdict(itemError *client.Error) verdict {
	// The server's times are whole milliseconds, so its first chance is at the start of this one.
	v := verdict{sent: e.sent.Truncate(time.Millisecond), answered: e.answered, left: e.sent}
	v.code = cmp.Or(itemError, new(parse[client.Error](e.answer))).Code
	v.refused = e.status/100 == 4 || itemError != nil
	v.accepted = e.status == http.StatusOK && !v.refused
	return v
}

// offer is one try to publish an event.
type offer struct {
	verdict
	client.Event
	answer *client.Published
}

// lease is one that a worker has seen, and all that was said about it.
type lease struct {
	client.Lease
	seen    time.Time
	reports []report
}

// report is an ack, a nack, an extend or a release.
type report struct {
	verdict
	client.Nack
	Op      string
	Outcome client.Outcome
	answer  client.Settled
}

// action is what an operator asked for. Its reason tells it from all others.
type action struct {
	verdict
	noun, verb, target string
	ID, Name, Reason   string
	Payload            json.RawMessage
	DryRun             bool `json:"dry_run"`
}

// guard is a call of once.
type guard struct {
	verdict
	client.FinishRequest
	state string
}

// seen is the exchanges, sorted by what they are about.
type seen struct {
	offers    map[string][]offer // by event id
	leases    map[string]*lease  // by receipt
	actions   []action
	guards    []guard
	sends     []sqsCall
	receipts  map[string]*receipt // by handle
	schedules map[string]client.SetScheduleRequest
	settings  []client.QueueSettings // that a set has answered with
}

func (c *check) read(e *exchange) {
	if e.status == http.StatusInternalServerError {
		c.fault(Failure, "%s was answered with %s", e.route, e.answer)
	}
	switch noun, rest, _ := strings.Cut(e.route, "/"); e.route {
	case "event/publish", "event/publish-batch":
		c.readOffers(e)
	case "queue/consume":
		for _, l := range parse[client.Leases](e.answer).Items {
			if c.leases[l.Receipt] == nil {
				c.leases[l.Receipt] = &lease{Lease: l, seen: e.answered}
			}
		}
	case "queue/ack", "queue/nack", "queue/extend", "queue/release", "queue/settle":
		c.readReports(e, rest)
	case "AmazonSQS.SendMessage", "AmazonSQS.ReceiveMessage", "AmazonSQS.DeleteMessage", "AmazonSQS.ChangeMessageVisibility":
		c.readSQS(e)
	case "once/begin", "once/finish":
		c.guards = append(c.guards, guard{e.verdict(nil), parse[client.FinishRequest](e.request), parse[client.Effect](e.answer).State})
	default:
		c.readAction(e, noun, rest)
	}
}

func (c *check) readAction(e *exchange, noun, rest string) {
	a := parse[action](e.request)
	a.verdict, a.noun = e.verdict(nil), noun
	a.verb, a.target, _ = strings.Cut(strings.TrimPrefix(rest, "dlq/"), "/")
	a.target = cmp.Or(a.target, a.Name)
	c.actions = append(c.actions, a)
	switch {
	case e.route == "schedule/set":
		c.schedules[a.Name] = parse[client.SetScheduleRequest](e.request)
	case e.route == "queue/set" && a.accepted:
		c.settings = append(c.settings, parse[client.QueueSettings](e.answer))
	}
}

func (c *check) readOffers(e *exchange) {
	events, results := parse[client.Batch](e.request).Events, parse[client.Results[client.PublishResult]](e.answer).Items
	if e.route == "event/publish" {
		events, results = []client.Event{parse[client.Event](e.request)}, []client.PublishResult{parse[client.PublishResult](e.answer)}
	}
	for i, event := range events {
		result := item(results, i)
		c.offers[event.ID] = append(c.offers[event.ID], offer{e.verdict(result.Error), event, result.Published})
	}
}

func (c *check) readReports(e *exchange, op string) {
	reports, results := parse[client.Results[report]](e.request).Items, parse[client.Results[client.Settled]](e.answer).Items
	if op != "settle" {
		reports, results = []report{parse[report](e.request)}, []client.Settled{parse[client.Settled](e.answer)}
		reports[0].Op = op
	}
	for i, r := range reports {
		r.answer = item(results, i)
		r.verdict = e.verdict(r.answer.Error)
		if c.leases[r.Receipt] != nil {
			c.leases[r.Receipt].reports = append(c.leases[r.Receipt].reports, r)
		}
	}
}

// parse returns the zero T for what is none, such as a refusal or no answer at all.
func parse[T any](data []byte) (value T) {
	_ = json.Unmarshal(data, &value)
	return value
}

func item[T any](list []T, i int) (value T) {
	if i < len(list) {
		return list[i]
	}
	return value
}
