package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/reknock/reknock/client"
)

const (
	carrierRate = 3.0 // a second
	// The partner is down for the first part of each cycle.
	outage, outageCycle = 3 * time.Minute, 4 * time.Minute
)

// subscriber is a queue with the worker that plays its provider.
type subscriber struct {
	client.QueueSettings
	handler client.Handler
}

func (d *day) queues() []subscriber {
	soon := client.AlertSettings{DLQDepth: badDeploy, ProviderDown: client.Duration(10 * time.Second)}
	shipments, invoices := []string{topic}, []string{"invoice.*"}
	return []subscriber{
		{client.QueueSettings{Name: "email", Topics: shipments, Provider: "mailer", Retry: client.Retry{MaxAttempts: 4}, Alerts: soon}, calling(mail)},
		{client.QueueSettings{Name: "sms", Topics: shipments, Provider: "carrier"}, calling(d.text)},
		{client.QueueSettings{Name: "chat", Topics: shipments}, calling(chat)},
		{client.QueueSettings{Name: "timeline", Topics: shipments}, calling(func(*client.Work, message) error { return nil })},
		{client.QueueSettings{Name: "partner", Topics: invoices, Provider: "partner-api", Alerts: soon}, calling(d.callPartner)},
		{client.QueueSettings{Name: "payments", Topics: invoices, Provider: "bank", OnUnknown: "hold"}, calling(charge)},
		{client.QueueSettings{Name: "reminders", Topics: []string{"pickup.due"}, Provider: "push-gateway"}, calling(remind)},
		{client.QueueSettings{Name: "crm-sync", Topics: []string{"contact.changed"}, Provider: "crm", Alerts: soon}, calling(syncContact)},
	}
}

// calling makes a handler of a provider's answer, which takes a moment.
func calling(answer func(*client.Work, message) error) client.Handler {
	return func(_ context.Context, work *client.Work) error {
		var m message
		if err := work.Decode(&m); err != nil {
			return err
		}
		time.Sleep(20*time.Millisecond + rand.N(120*time.Millisecond))
		return answer(work, m)
	}
}

func mail(work *client.Work, m message) error {
	switch {
	case m.Template == "shipped_v2" && work.Attempt == 1: // it is there by the time of a redrive
		return client.Fail(client.Permanent, "template_missing", errors.New("there is no template shipped_v2 in this release"))
	case m.Number > badDeploy && m.Number%113 == 50:
		return client.Fail(client.Transient, "mailbox_full", errors.New("452 the recipient's mailbox is over its quota"))
	}
	return nil
}

func (d *day) text(_ *client.Work, m message) error {
	switch {
	case !d.carrier.admit():
		return client.Fail(client.Throttled, "http_429", errors.New("too many requests"))
	case len(m.Phone) < len("+12025550100"):
		return client.Fail(client.Permanent, "invalid_phone", fmt.Errorf("the number has %d digits, and needs 11", max(len(m.Phone)-1, 0)))
	}
	return nil
}

func chat(*client.Work, message) error {
	if rand.N(12) == 0 {
		return client.Fail(client.Transient, "http_500", errors.New("internal server error"))
	}
	return nil
}

func (d *day) callPartner(*client.Work, message) error {
	if time.Since(d.began)%outageCycle < outage {
		return client.Fail(client.Unavailable, "http_503", errors.New("service unavailable"))
	}
	return nil
}

func charge(work *client.Work, m message) error {
	if m.Number%47 == 3 && work.Attempt == 1 {
		return &client.Failure{Class: "timeout", Err: errors.New("the bank did not answer within 10s"), MaybeSent: true}
	}
	return nil
}

// shops are the tenants. The first has revoked its key, and the second has an import of its own.
var shops = []string{"shop-north", "shop-harbour", "shop-market", "shop-corner", "shop-hill"}

func syncContact(work *client.Work, _ message) error {
	if work.Tenant == shops[0] {
		return client.Fail(client.Unavailable, "http_401", errors.New("the API key has been revoked"))
	}
	return nil
}

// remind fails one in four until its deadline, and another until its third attempt.
func remind(work *client.Work, m message) error {
	if m.Number%4 == 1 || m.Number%4 == 3 && work.Attempt < 3 {
		return &client.Failure{Class: "device_offline", Err: errors.New("the device could not be reached"), RetryAfter: 9 * time.Second}
	}
	return nil
}

// bucket admits carrierRate calls a second, and as many at once.
type bucket struct {
	mu     sync.Mutex
	tokens float64
	at     time.Time
}

func (b *bucket) admit() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tokens, b.at = min(b.tokens+carrierRate*time.Since(b.at).Seconds(), carrierRate), time.Now()
	if b.tokens < 1 {
		return false
	}
	b.tokens--
	return true
}
