package cli

import (
	"cmp"
	"maps"
	"strings"

	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
)

// pushChange is what the flags of queue set ask of the queue's target.
type pushChange struct {
	client.Push
	headers []string
	pull    bool
}

func (c *pushChange) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Webhook.URL, "webhook", "", "push deliveries to this `URL`")
	flags.StringArrayVar(&c.Webhook.Secrets, "secret", nil, "a whsec_ `secret` to sign with; repeatable (default: one is made)")
	flags.StringArrayVar(&c.headers, "header", nil, "a `header` for each call, as 'Name: value'; repeatable. 'Name:' removes it")
	flags.Var(spanFlag(&c.Webhook.Timeout), "webhook-timeout", "for one call (default 15s)")
	flags.StringVar(&c.Connector.Name, "connector", "", "push deliveries through the connector of this `name`")
	flags.StringVar(&c.Connector.To, "to", "", "the broker's `queue`, stream or topic; with --exchange, the routing key")
	flags.StringVar(&c.Connector.Exchange, "exchange", "", "the `name` of an exchange of RabbitMQ (default: straight to the queue)")
	flags.Var(spanFlag(&c.Connector.Timeout), "connector-timeout", "until the confirm (default 15s)")
	flags.StringVar(&c.Settle, "settle", "", "who ends an attempt: the target by taking the push, or the consumer of a wake-up (default target)")
	flags.BoolVar(&c.pull, "pull", false, "stop pushing, and let workers pull")
}

func (c *pushChange) applyTo(current *client.Push) (_ *client.Push, err error) {
	var push client.Push
	if current != nil && !c.pull {
		push = *current
	}
	if c.Webhook.URL != "" {
		push.Connector = client.Destination{}
	} else if c.Connector.Name != "" {
		push.Webhook = client.Webhook{}
	}
	push.Settle, push.Connector = cmp.Or(c.Settle, push.Settle), c.applyToConnector(push.Connector)
	if push.Webhook, err = c.applyToWebhook(push.Webhook); err != nil {
		return nil, err
	}
	switch {
	case push.Connector.Name == "" && push.Connector != (client.Destination{}):
		return nil, exit(exitUsage, "--to, --exchange and --connector-timeout need a queue that pushes through a connector; add --connector NAME")
	case push.Connector.Name != "" || push.Webhook.URL != "":
		return &push, nil
	case push.Settle != "":
		return nil, exit(exitUsage, "--settle needs a queue that pushes; add --webhook URL or --connector NAME")
	}
	return nil, nil
}

// applyToConnector keeps the destination when only the connector changes. --to and --exchange replace it together.
func (c *pushChange) applyToConnector(to client.Destination) client.Destination {
	to.Name, to.Timeout = cmp.Or(c.Connector.Name, to.Name), cmp.Or(c.Connector.Timeout, to.Timeout)
	if c.Connector.To != "" || c.Connector.Exchange != "" {
		to.To, to.Exchange = c.Connector.To, c.Connector.Exchange
	}
	return to
}

func (c *pushChange) applyToWebhook(hook client.Webhook) (client.Webhook, error) {
	hook.URL, hook.Timeout, hook.Secrets = cmp.Or(c.Webhook.URL, hook.URL), cmp.Or(c.Webhook.Timeout, hook.Timeout), c.Webhook.Secrets
	for _, header := range c.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return hook, exit(exitUsage, "--header must look like 'Name: value'")
		}
		hook.Headers = withHeader(hook.Headers, name, strings.TrimSpace(value))
	}
	if hook.URL == "" && (hook.Timeout != 0 || hook.Secrets != nil || hook.Headers != nil) {
		return hook, exit(exitUsage, "--secret, --header and --webhook-timeout need a queue that pushes; add --webhook URL")
	}
	return hook, nil
}

func withHeader(headers map[string]string, name, value string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, headers)
	maps.DeleteFunc(changed, func(known, _ string) bool { return strings.EqualFold(known, name) })
	if value != "" {
		changed[name] = value
	}
	return changed
}
