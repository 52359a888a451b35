package cli

import (
	"reflect"

	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
)

// pushChange is what the flags of queue set ask of the queue's target.
type pushChange struct {
	client.Push
	headers map[string]string
	pull    bool
}

func (c *pushChange) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Webhook.URL, "webhook", "", "push deliveries to this `URL`")
	flags.StringArrayVar(&c.Webhook.Secrets, "secret", nil, "a whsec_ `secret` to sign with; repeatable (default: one is made)")
	flags.Var(headersFlag(&c.headers), "header", "a `header` for each call, as 'Name: value'; repeatable. 'Name:' removes it")
	flags.Var(spanFlag(&c.Webhook.Timeout), "webhook-timeout", "for one call (default 15s)")
	flags.StringVar(&c.Connector.Name, "connector", "", "push deliveries through the connector of this `name`")
	flags.StringVar(&c.Connector.To, "to", "", "the broker's `queue`, stream or topic; with --exchange, the routing key")
	flags.StringVar(&c.Connector.Exchange, "exchange", "", "the `name` of an exchange of RabbitMQ (default: straight to the queue)")
	flags.Var(spanFlag(&c.Connector.Timeout), "connector-timeout", "for one push (default 15s)")
	flags.StringVar(&c.PagerDuty.RoutingKey, "pagerduty", "", "page a person, by this routing `key` of PagerDuty's Events API v2")
	flags.StringVar(&c.PagerDuty.URL, "pagerduty-url", "", "the `URL` of that API (default https://events.pagerduty.com/v2/enqueue)")
	flags.StringVar(&c.PagerDuty.Severity, "pagerduty-severity", "", "critical, error, warning or info (default error)")
	flags.StringVar(&c.Settle, "settle", "", "who ends an attempt: the target by taking the push, or the consumer of a wake-up (default target)")
	flags.BoolVar(&c.pull, "pull", false, "stop pushing, and let workers pull")
}

// settings returns nil if no flag gives a setting of the target. What the flags take away goes into rest.
func (c *pushChange) settings(rest *changeFlags) *client.Push {
	rest.unsetIf(c.pull, "push")
	// The two flags are one address: without --exchange, --to names a queue.
	if c.Connector.To != "" || c.Connector.Exchange != "" {
		rest.Unset = append(rest.Unset, "push.connector.to", "push.connector.exchange")
	}
	headers := map[string]string{}
	for name, value := range c.headers {
		rest.unsetIf(value == "", "push.webhook.headers."+name)
		if value != "" {
			headers[name] = value
		}
	}
	if len(headers) > 0 {
		c.Webhook.Headers = headers
	}
	if reflect.ValueOf(c.Push).IsZero() {
		return nil
	}
	return &c.Push
}
