package catalog

import (
	"maps"
	"net/url"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/refuse"
)

// The names by which a call and a refusal speak of a webhook's secrets, and the beginning of that of a header.
const secretsField, headerField = "push.webhook.secrets", "push.webhook.headers."

// withoutSecrets hides a routing key, and a webhook's secrets and its headers, which often hold credentials.
// So does the path of many a URL, which only those who may change it are shown.
func withoutSecrets(s client.QueueSettings, who auth.Caller) client.QueueSettings {
	if hasPagerDuty(s) {
		s.Push = new(*s.Push)
		s.Push.PagerDuty.RoutingKey = client.Hidden
	}
	if !hasWebhook(s) {
		return s
	}
	webhook := s.Push.Webhook
	webhook.Secrets, webhook.Headers = nil, maps.Clone(webhook.Headers)
	for name := range webhook.Headers {
		webhook.Headers[name] = client.Hidden
	}
	if !who.Has(client.ScopeAdmin) {
		webhook.URL = withoutPath(webhook.URL)
	}
	s.Push = &client.Push{Webhook: webhook, Settle: s.Push.Settle}
	return s
}

func hasWebhook(s client.QueueSettings) bool { return s.Push != nil && s.Push.Webhook.URL != "" }

func hasPagerDuty(s client.QueueSettings) bool { return s.Push != nil && isSet(s.Push.PagerDuty) }

func withoutPath(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return client.Hidden
	}
	return u.Scheme + "://" + u.Host + "/" + client.Hidden
}

// keepSecrets completes q with the secrets of old, which may be nil, that the caller
// could not know. If there is no signing secret at all it makes one, and returns it.
func (c *Catalog) keepSecrets(q, old *Queue) (made string, err error) {
	if hasPagerDuty(q.QueueSettings) {
		return "", keepRoutingKey(q, old)
	} else if !hasWebhook(q.QueueSettings) {
		return "", nil
	}
	var was client.Webhook
	if old != nil && old.Push != nil {
		was = old.Push.Webhook
	}
	webhook := q.Push.Webhook
	if withoutPath(webhook.URL) != withoutPath(was.URL) {
		was.Headers = nil // they were meant for that host, and sending them to another would show them
	}
	if webhook.Headers, err = keepHeaders(webhook.Headers, was.Headers); err != nil {
		return "", err
	}
	if len(webhook.Secrets) == 0 {
		webhook.Secrets = was.Secrets
	}
	if len(webhook.Secrets) == 0 {
		made = c.targets.NewSecret()
		webhook.Secrets = []string{made}
	}
	q.Push = &client.Push{Webhook: webhook, Settle: q.Push.Settle}
	return made, nil
}

func keepRoutingKey(q, old *Queue) error {
	if q.Push.PagerDuty.RoutingKey != client.Hidden {
		return nil
	}
	// To send it to another host would show it.
	if old == nil || !hasPagerDuty(old.QueueSettings) || withoutPath(old.Push.PagerDuty.URL) != withoutPath(q.Push.PagerDuty.URL) {
		return refuse.Invalid("push.pagerduty.routing_key", "has no stored value for this host; give its real value")
	}
	q.Push = new(*q.Push)
	q.Push.PagerDuty.RoutingKey = old.Push.PagerDuty.RoutingKey
	return nil
}

func keepHeaders(given, stored map[string]string) (map[string]string, error) {
	headers := maps.Clone(given)
	for name, value := range given {
		if value != client.Hidden {
			continue
		}
		var known bool
		headers[name], known = stored[name]
		if !known {
			return nil, refuse.Invalid(headerField+name, "has no stored value for this host; give its real value, or unset it")
		}
	}
	return headers, nil
}
