package phrase

import (
	"net/url"

	"github.com/reknock/reknock/client"
)

// DeliveredBy names a queue's target. Of a webhook it gives only the host, since the path is often its secret.
func DeliveredBy(push *client.Push) string {
	if push == nil {
		return "workers"
	}
	to := push.Connector
	text := "connector " + to.Name
	switch hook, err := url.Parse(push.Webhook.URL); {
	case push.PagerDuty.URL != "":
		text = "PagerDuty"
	case to.Name == "" && err == nil:
		text = "webhook to " + hook.Host
	case to.Exchange != "":
		text += " to exchange " + to.Exchange
	case to.To != "":
		text += " to " + to.To
	}
	if push.Settle == client.SettleByConsumer {
		text += ", as wake-ups"
	}
	return text
}
