package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/edge/connector"
)

// pagerEvent is a call of PagerDuty's Events API v2.
type pagerEvent struct {
	RoutingKey string        `json:"routing_key"`
	Action     string        `json:"event_action"`
	DedupKey   string        `json:"dedup_key"`
	Payload    *pagerPayload `json:"payload,omitzero"` // of a trigger
}

type pagerPayload struct {
	Summary   string        `json:"summary"`
	Source    string        `json:"source"`
	Severity  string        `json:"severity"`
	Timestamp client.Time   `json:"timestamp,omitzero"`
	Component string        `json:"component,omitzero"`
	Class     string        `json:"class,omitzero"`
	Details   *client.Alert `json:"custom_details,omitzero"`
}

const longestSummary = 1024

var routingKeyForm = regexp.MustCompile(`^[A-Za-z0-9]{32}$`)

// checkPagerDuty refuses a key that was cut short in pasting, which would otherwise be found out by the first page that fails.
func (s *Sender) checkPagerDuty(target client.Push) error {
	if key := target.PagerDuty.RoutingKey; key != client.Hidden && !routingKeyForm.MatchString(key) {
		return refuse.Invalid("push.pagerduty.routing_key", "must be the integration key of an Events API v2 integration, which has 32 letters and digits")
	} else if target.Settle == client.SettleByConsumer {
		return refuse.Invalid("push.settle", "is consumer, and PagerDuty has none; leave it out")
	}
	return s.checkURL("push.pagerduty.url", target.PagerDuty.URL)
}

func (s *Sender) page(ctx context.Context, push dispatch.Push) connector.Result {
	result := s.call(ctx, push, func(ctx context.Context, push dispatch.Push) (*http.Request, error) {
		body, _ := json.Marshal(pagerEventOf(push)) // texts, numbers and times always encode
		return newPost(ctx, push.Target.PagerDuty.URL, body)
	})
	if f := result.Failure; f != nil {
		f.Reply = strings.ReplaceAll(f.Reply, push.Target.PagerDuty.RoutingKey, client.Hidden)
	}
	return result
}

// pagerEventOf has the firing and the end of an alert meet in one incident. Any other event triggers one
// of its own, and of its payload only a field text is sent.
func pagerEventOf(push dispatch.Push) pagerEvent {
	var a client.AlertEvent
	_ = json.Unmarshal(push.Payload, &a) // it fills in what it can read
	target := push.Target.PagerDuty
	summary := cmp.Or(clean.Line(a.Text, longestSummary), "Event "+push.EventID+" in queue "+push.Queue)
	e := pagerEvent{target.RoutingKey, "trigger", push.Key, &pagerPayload{Summary: summary, Source: "reknock", Severity: target.Severity}}
	if !strings.HasPrefix(push.Topic, client.AlertTopics) {
		return e
	}
	noun, name := a.Subject()
	// With the time, two servers that share a service do not resolve each other's incidents.
	e.DedupKey = strings.Join([]string{"reknock", a.Rule, noun, name, a.Since.String()}, "/")
	e.Payload.Timestamp, e.Payload.Component, e.Payload.Class, e.Payload.Details = a.Since, name, a.Rule, &a.Alert
	if a.State == client.AlertResolved {
		e.Action, e.Payload = "resolve", nil
	}
	return e
}
