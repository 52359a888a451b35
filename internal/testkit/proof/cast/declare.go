package cast

import (
	"errors"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
)

// The queues.
const (
	Email  = "email"
	SMS    = "sms"
	Hook   = "hook"   // pushes
	Ledger = "ledger" // its workers guard their effects with once
	Deaths = "deaths" // hears of those in the others
)

var topics = map[string]string{Email: "order.*", SMS: "order.>", Hook: "order.placed", Ledger: "order.paid"}

// busyTenant now and then publishes much more than the others.
const busyTenant = "busy"

var tenants = []string{busyTenant, "small", "tiny"}

const (
	schedule        = "tick"
	tickPayload     = `{"tick": true}`
	autoRedriveWait = time.Second
)

// declare draws the settings, so that each seed has another server.
func (a *actor) declare() error {
	hook := a.queue(Hook)
	hook.Push = &client.Push{Webhook: client.Webhook{URL: a.Webhook, Timeout: client.Duration(time.Second)}}
	deaths := client.QueueSettings{Name: Deaths, Topics: []string{client.TopicDead}, Lease: client.Duration(time.Second), Retry: a.retry()}
	var errs []error
	set := func(route string, settings any) {
		decided, err := false, error(nil)
		for range 100 {
			if decided, err = a.post(route, settings, new(struct{})); decided {
				break
			}
			a.pause(time.Second)
		}
		errs = append(errs, err)
	}
	for _, q := range []client.QueueSettings{a.queue(Email), a.queue(SMS), a.queue(Ledger), hook, deaths} {
		set("queue/set", q)
		if q.Provider != "" && !slices.Contains(a.providers, q.Provider) {
			a.providers = append(a.providers, q.Provider)
		}
	}
	carrier := client.ProviderSettings{Name: "carrier", MaxInFlight: oneOf(a, 0, 2, 5), Adaptive: new(a.chance(0.8))}
	if a.chance(0.3) {
		carrier.Rate, carrier.Burst = client.PerSecond(oneOf(a, 10.0, 20)), oneOf(a, 0, 3)
	}
	if a.chance(0.3) {
		carrier.PerTenant = &client.TenantLimits{Rate: oneOf(a, client.Rate{}, client.PerSecond(5)), MaxInFlight: oneOf(a, 1, 2)}
	}
	set("provider/set", carrier)
	for _, provider := range a.providers {
		set("tenant/set", client.TenantSettings{
			TenantRef: client.TenantRef{Provider: provider, Tenant: busyTenant}, Weight: oneOf(a, 1, 2),
			TenantLimits: client.TenantLimits{Rate: oneOf(a, client.Rate{}, client.Rate{}, client.PerSecond(10))},
		})
	}
	set("schedule/set", client.SetScheduleRequest{
		ScheduleSettings: client.ScheduleSettings{Name: schedule, Cron: "* * * * * *", Queues: []string{Email}, Missed: client.MissedAll},
		Payload:          []byte(tickPayload),
	})
	a.declareSQS(set)
	return errors.Join(errs...)
}

func (a *actor) queue(name string) client.QueueSettings {
	q := client.QueueSettings{
		Name: name, Topics: []string{topics[name]}, Provider: oneOf(a, name, "carrier"),
		Lease: a.between(time.Second, 2*time.Second), Timeout: a.between(2*time.Second, 5*time.Second),
		Retry: a.retry(), MaxRedrives: new(a.dice.IntN(3)),
		OnUnknown: oneOf(a, "retry", "retry", "hold"), OnDeadHead: oneOf(a, "continue", "continue", "hold"),
	}
	if a.chance(0.3) {
		q.AutoRedrive = &client.AutoRedrive{Classes: []string{"lease_expired", flakyClass}, Wait: client.Duration(autoRedriveWait), MaxPerDelivery: 1}
	}
	return q
}

func (a *actor) retry() client.Retry {
	return client.Retry{
		MaxAttempts: 1 + a.dice.IntN(4), Base: a.between(time.Millisecond, 500*time.Millisecond), Max: client.Duration(time.Second),
		GiveUpAfter: oneOf(a, 0, a.between(5*time.Second, 20*time.Second)),
	}
}
