package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/topic"
)

const (
	defaultLease       = client.Duration(2 * time.Minute)
	defaultTimeout     = client.Duration(time.Hour)
	defaultMaxAttempts = 12
	defaultBase        = client.Duration(2 * time.Second)
	defaultMax         = client.Duration(15 * time.Minute)
	defaultGiveUpAfter = client.Duration(24 * time.Hour)
	defaultMaxRedrives = 3
	defaultAutoWait    = client.Duration(10 * time.Minute)
	defaultAutoLimit   = 100
	defaultAutoMax     = 2
	defaultPushTimeout = client.Duration(15 * time.Second)
)

// DefaultRetention also holds for what has no queue: the deliveries of a deleted one, and unrouted events.
const DefaultRetention = client.Duration(30 * 24 * time.Hour)

// Resolve fills in the defaults of s, and refuses settings that cannot work.
func Resolve(s client.QueueSettings, targets Targets) (client.QueueSettings, error) {
	s = withDefaults(s)
	if err := checkSettings(s); err != nil || s.Push == nil {
		return s, err
	}
	return s, targets.Check(*s.Push)
}

// checkSettings checks all but whether the target could be pushed to.
func checkSettings(s client.QueueSettings) error {
	return cmp.Or(
		refuse.UnlessName("name", s.Name),
		topic.CheckPatterns(s.Topics),
		refuse.UnlessName("provider", s.Provider),
		refuse.UnlessWithin("timeout", s.Timeout, limit.MinLease, limit.Delay),
		refuse.UnlessWithin("lease", s.Lease, limit.MinLease, limit.MaxLease),
		checkOrder("lease", s.Lease, "timeout", s.Timeout),
		checkRetry(s.Retry),
		refuse.UnlessCount("max_redrives", *s.MaxRedrives, limit.Redrives),
		checkAutoRedrive(s.AutoRedrive),
		refuse.UnlessWithin("retention", s.Retention, limit.MinRetention, limit.MaxRetention),
		refuse.UnlessCount("max_backlog", s.MaxBacklog, limit.Backlog),
		refuse.UnlessWithin("max_wait", cmp.Or(s.MaxWait, client.Duration(limit.MinLease)), limit.MinLease, limit.Delay),
		refuse.Below("sqs", checkSQS(s.SQS)),
		checkAlerts(s.Alerts),
		checkPush(s),
	)
}

// withDefaults fills in what was left out. Where two settings bound each other,
// the default of one gives way to a value given for the other.
func withDefaults(s client.QueueSettings) client.QueueSettings {
	s.Provider = cmp.Or(s.Provider, s.Name)
	s.Timeout = cmp.Or(s.Timeout, max(defaultTimeout, s.Lease))
	s.Lease = cmp.Or(s.Lease, min(defaultLease, s.Timeout))
	s.Retry.MaxAttempts = cmp.Or(s.Retry.MaxAttempts, defaultMaxAttempts)
	s.Retry.Max = cmp.Or(s.Retry.Max, max(defaultMax, s.Retry.Base))
	s.Retry.Base = cmp.Or(s.Retry.Base, min(defaultBase, s.Retry.Max))
	s.Retry.GiveUpAfter = cmp.Or(s.Retry.GiveUpAfter, defaultGiveUpAfter)
	s.MaxRedrives = cmp.Or(s.MaxRedrives, new(defaultMaxRedrives))
	s.OnUnknown = cmp.Or(s.OnUnknown, "retry")
	s.OnDeadHead = cmp.Or(s.OnDeadHead, "continue")
	s.Retention = cmp.Or(s.Retention, DefaultRetention)
	s.Alerts = withAlertDefaults(s.Alerts)
	if s.Topics == nil {
		s.Topics = []string{}
	}
	if len(s.Retry.ByClass) == 0 {
		s.Retry.ByClass = nil
	}
	if len(s.SQS.Tags) == 0 {
		s.SQS.Tags = nil
	}
	if given := s.AutoRedrive; given != nil {
		s.AutoRedrive = &client.AutoRedrive{
			Classes: given.Classes, Wait: cmp.Or(given.Wait, defaultAutoWait),
			Limit: cmp.Or(given.Limit, defaultAutoLimit), MaxPerDelivery: cmp.Or(given.MaxPerDelivery, defaultAutoMax),
		}
	}
	if s.Push != nil {
		s.Push = new(*s.Push)
		s.Push.Webhook, s.Push.PagerDuty = trimmed(s.Push.Webhook), pagerDutyWithDefaults(s.Push.PagerDuty)
		_, timeout := pushTimeout(s.Push)
		*timeout = cmp.Or(*timeout, min(defaultPushTimeout, s.Timeout))
	}
	return s
}

func pagerDutyWithDefaults(p client.PagerDuty) client.PagerDuty {
	if isSet(p) {
		p.RoutingKey, p.Severity = clean.Unquote(p.RoutingKey), cmp.Or(p.Severity, "error")
		p.URL = cmp.Or(clean.Unquote(p.URL), "https://events.pagerduty.com/v2/enqueue")
	}
	return p
}

// trimmed drops what comes along when a URL, a secret or a header's value is pasted.
func trimmed(pasted client.Webhook) client.Webhook {
	w := pasted
	w.URL, w.Secrets, w.Headers = clean.Unquote(pasted.URL), nil, nil
	for _, secret := range pasted.Secrets {
		w.Secrets = append(w.Secrets, clean.Unquote(secret))
	}
	if len(pasted.Headers) > 0 {
		w.Headers = map[string]string{}
	}
	for name, value := range pasted.Headers {
		w.Headers[name] = clean.Trim(value)
	}
	return w
}

func checkRetry(r client.Retry) error {
	err := cmp.Or(
		refuse.UnlessCount("retry.max_attempts", r.MaxAttempts, limit.Attempts),
		checkBackoff("retry", r.Base, r.Max),
		refuse.UnlessWithin("retry.give_up_after", r.GiveUpAfter, time.Millisecond, limit.Delay),
		refuse.UnlessFew("retry.by_class", len(r.ByClass), limit.Classes),
	)
	for _, class := range slices.Sorted(maps.Keys(r.ByClass)) {
		err = cmp.Or(err, checkOverride(class, r.ByClass[class]))
	}
	return err
}

func checkOverride(class string, o client.ClassRetry) error {
	field := "retry.by_class." + class
	return cmp.Or(
		checkClass(field, class),
		refuse.UnlessCount(field+".attempts", o.Attempts, limit.Attempts),
		checkBackoff(field, o.Base, cmp.Or(o.Max, o.Base)),
	)
}

func checkClass(field, class string) error {
	if class == "" || class != clean.Line(class, limit.Name) {
		return refuse.Invalid(field, "can never match: a class is one line of 1 to %d bytes", limit.Name)
	}
	return nil
}

func checkAutoRedrive(a *client.AutoRedrive) error {
	if a == nil {
		return nil
	}
	if len(a.Classes) == 0 {
		return refuse.Invalid("auto_redrive.classes", "is required: name each class that time alone may mend")
	}
	err := cmp.Or(
		refuse.UnlessFew("auto_redrive.classes", len(a.Classes), limit.Classes),
		refuse.UnlessWithin("auto_redrive.wait", a.Wait, limit.MinAutoWait, limit.Delay),
		refuse.UnlessCount("auto_redrive.limit", a.Limit, limit.Batch),
		refuse.UnlessCount("auto_redrive.max_per_delivery", a.MaxPerDelivery, limit.AutoRedrives),
	)
	for i := 0; i < len(a.Classes) && err == nil; i++ {
		field := fmt.Sprintf("auto_redrive.classes[%d]", i)
		if err = checkClass(field, a.Classes[i]); strings.Contains(a.Classes[i], "*") {
			err = refuse.Invalid(field, "has a wildcard, and there are none: name each class that time alone may mend")
		}
	}
	return err
}

func checkBackoff(field string, base, longest client.Duration) error {
	return cmp.Or(
		refuse.UnlessWithin(field+".base", base, 0, limit.Delay),
		refuse.UnlessWithin(field+".max", longest, 0, limit.Delay),
		checkOrder(field+".base", base, field+".max", longest),
	)
}

func checkPush(s client.QueueSettings) error {
	if s.Push == nil {
		return nil
	}
	if isSet(s.Push.Webhook) && isSet(s.Push.Connector) {
		return refuse.Invalid("push", "has both a webhook and a connector; make a queue for each")
	} else if isSet(s.Push.PagerDuty) && (isSet(s.Push.Webhook) || isSet(s.Push.Connector)) {
		return refuse.Invalid("push", "has both pagerduty and another target; make a queue for each")
	}
	field, timeout := pushTimeout(s.Push)
	return cmp.Or(
		refuse.UnlessWithin(field, *timeout, time.Millisecond, limit.PushTimeout),
		checkOrder(field, *timeout, "timeout", s.Timeout),
	)
}

func pushTimeout(p *client.Push) (field string, timeout *client.Duration) {
	if isSet(p.Connector) {
		return "push.connector.timeout", &p.Connector.Timeout
	} else if isSet(p.PagerDuty) {
		return "push.pagerduty.timeout", &p.PagerDuty.Timeout
	}
	return "push.webhook.timeout", &p.Webhook.Timeout
}

func checkOrder(field string, d client.Duration, boundField string, bound client.Duration) error {
	if d > bound {
		return refuse.Invalid(field, "is %s, which is longer than %s (%s); change one of them", d, boundField, bound)
	}
	return nil
}
