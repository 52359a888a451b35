package cast

import (
	"context"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
)

// operate does one thing, without a look at whether it makes sense.
func (a *actor) operate() {
	a.pause(600 * time.Millisecond)
	why, queue := client.Action{Reason: a.name()}, oneOf(a, Email, SMS, Hook, Ledger)
	switch a.dice.IntN(15) {
	case 0:
		a.act("queue/pause/"+queue, why)
		a.pause(time.Second)
		a.act("queue/resume/"+queue, client.Action{Reason: a.name()})
	case 1, 2:
		a.redrive(queue, why)
	case 3:
		a.act("queue/dlq/dismiss/"+queue, client.DismissRequest{Action: why, Limit: 1})
	case 4: // as a service does at each start
		a.act("queue/set", client.QueueSettings{Name: queue, Topics: []string{topics[queue]}})
	case 5:
		tenant := client.TenantRef{Provider: oneOf(a, a.providers...), Tenant: oneOf(a, tenants...)}
		a.act("tenant/"+oneOf(a, "pause", "pause", "pause", "probe", "reset"), client.TenantAction{TenantRef: tenant, Action: why})
		a.pause(time.Second)
		a.act("tenant/resume", client.TenantAction{TenantRef: tenant, Action: client.Action{Reason: a.name()}})
	default:
		a.meddle(why)
	}
}

var carefully = client.Controls{StopIfFailing: new(0.3)}

func (a *actor) redrive(queue string, why client.Action) {
	request := client.RedriveRequest{Action: why, ID: why.Reason, Limit: 1 + a.dice.IntN(5), DryRun: a.chance(0.2)}
	request.Controls = oneOf(a, client.Controls{}, client.Controls{Canary: 1}, client.Controls{Rate: client.PerSecond(2)}, carefully)
	a.act("queue/dlq/redrive/"+queue, request)
	if request.DryRun || a.chance(0.2) {
		a.pause(time.Second)
		a.act("redrive/"+oneOf(a, "apply", "apply", "stop")+"/"+request.ID, client.Action{Reason: a.name()})
	}
}

// meddle picks a recent event, whose deliveries are as likely as not to be live.
func (a *actor) meddle(why client.Action) {
	a.mu.Lock()
	recent := slices.Clone(a.published[max(len(a.published)-5, 0):])
	a.mu.Unlock()
	if len(recent) == 0 {
		return
	}
	event := oneOf(a, recent...)
	if a.chance(0.15) {
		a.act("event/cancel", client.CancelEventRequest{ID: event.ID, Action: why})
		return
	}
	verb, request := oneOf(a, "pause", "pause", "resume", "cancel", "resolve", "replay", "replay", "correct"), any(why)
	switch verb {
	case "replay":
		request = client.ReplayRequest{Action: why, Force: a.chance(0.4)}
	case "correct":
		request = client.Correction{Action: why, Payload: a.payload()}
	}
	a.act("delivery/"+verb+"/"+oneOf(a, event.Deliveries...).ID, request)
}

// tidy undoes what only an operator can, and reports whether all work has ended.
func (a *actor) tidy(ctx context.Context) (quiet bool) {
	quiet = true
	for q, err := range a.Client().Queues(ctx) {
		if err != nil {
			return false
		}
		if q.Paused {
			a.act("queue/resume/"+q.Name, client.Action{Reason: a.name()})
		}
		if q.Counts.Paused > 0 {
			a.actOnAll(ctx, "resume", client.DeliveryFilter{Queue: q.Name, State: client.StatePaused})
		}
		if q.OnDeadHead == "hold" && q.Counts.Dead > 0 { // they may hold their lines
			a.actOnAll(ctx, "resolve", client.DeliveryFilter{Queue: q.Name, State: client.StateDead})
		}
		quiet = quiet && q.Counts.Pending+q.Counts.Retrying+q.Counts.Leased+q.Counts.Paused == 0
	}
	for t, err := range a.Client().Tenants(ctx, client.TenantFilter{InTrouble: true}) {
		if err == nil && t.Paused {
			a.act("tenant/resume", client.TenantAction{TenantRef: t.TenantRef, Action: client.Action{Reason: a.name()}})
		}
	}
	for r, err := range a.Client().Redrives(ctx) {
		quiet = quiet && err == nil && r.State != client.RedriveRunning
	}
	return quiet
}

func (a *actor) actOnAll(ctx context.Context, verb string, filter client.DeliveryFilter) {
	for d, err := range a.Client().Deliveries(ctx, filter) {
		if err == nil && (verb == "resume" || d.OrderKey != "") {
			a.act("delivery/"+verb+"/"+d.ID, client.Action{Reason: a.name()})
		}
	}
}
