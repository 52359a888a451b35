package cast

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/proof/checker"
)

// work makes one claim, and works through its leases one after the other.
func (a *actor) work(queue string) {
	a.pause(5 * time.Millisecond)
	request := client.ConsumeRequest{Queue: queue, Max: 1 + a.dice.IntN(3), Wait: a.between(time.Second, 3*time.Second)}
	if a.chance(0.7) {
		request.RequestID = a.name()
	}
	var leases client.Leases
	if a.insist("queue/consume", request, &leases) != nil {
		a.pause(time.Second)
	}
	for _, lease := range leases.Items {
		a.attempt(lease)
	}
}

func (a *actor) attempt(lease client.Lease) {
	switch {
	case a.slips(0.02):
		return // it is killed before it begins
	case a.slips(0.05):
		a.settle("release", client.Release{Receipt: lease.Receipt, Delay: a.between(0, time.Second)})
		return
	case a.slips(0.03):
		a.settle("ack", client.Ack{Receipt: lease.Receipt, Outcome: client.OutcomeObsolete})
		return
	case lease.Queue == Ledger && !a.begin(lease):
		return
	}
	for a.slips(0.1) {
		a.pause(time.Second)
		a.settle("extend", client.Extend{Receipt: lease.Receipt})
	}
	call := checker.Call{Queue: lease.Queue, EventID: lease.EventID, Key: lease.Key, Attempt: lease.Attempt, MaybeSent: lease.MaybeSent}
	failure, _ := errors.AsType[*client.Failure](client.CheckResponse(Reply(a.Provide(call)))) //nolint:bodyclose // it has none
	if a.slips(0.06) {
		a.pause(5 * time.Second) // it stalls, most likely past its lease
	}
	if !a.slips(0.02) { // or it is killed now
		a.report(lease, failure)
	}
}

func (a *actor) report(lease client.Lease, f *client.Failure) {
	if lease.Queue == Ledger && (f == nil || !f.MaybeSent) {
		a.act("once/finish", client.FinishRequest{BeginRequest: effectOf(lease), Applied: f == nil})
	}
	if f != nil {
		a.settle("nack", client.Nack{Receipt: lease.Receipt, Kind: f.Kind, Class: f.Class, RetryAfter: client.Duration(f.RetryAfter), MaybeSent: f.MaybeSent})
	}
	if f == nil || a.slips(0.05) { // the ack in a finally block
		a.settle("ack", client.Ack{Receipt: lease.Receipt})
	}
	if f == nil && a.slips(0.05) { // what throws after the ack
		a.settle("nack", client.Nack{Receipt: lease.Receipt, MaybeSent: true})
	}
}

func effectOf(lease client.Lease) client.BeginRequest {
	return client.BeginRequest{Key: lease.Entity, Receipt: lease.Receipt}
}

// begin reports whether the effect is to be made. If not, it has seen to the lease.
func (a *actor) begin(lease client.Lease) bool {
	var effect client.Effect
	_ = a.insist("once/begin", effectOf(lease), &effect)
	switch effect.State {
	case client.EffectApplied:
		a.settle("ack", client.Ack{Receipt: lease.Receipt, Outcome: client.OutcomeDuplicate})
	case client.EffectBusy:
		a.settle("release", client.Release{Receipt: lease.Receipt, Delay: client.Duration(300 * time.Millisecond)})
	}
	return effect.State == client.EffectFresh || effect.State == client.EffectUnknown
}

// settle goes by the op's own route, or by that for batches.
func (a *actor) settle(op string, s client.Settlement) {
	if a.chance(0.5) {
		a.act("queue/"+op, s)
		return
	}
	item := map[string]any{"op": op}
	if fields, err := json.Marshal(s); err == nil && json.Unmarshal(fields, &item) == nil {
		a.act("queue/settle", client.Results[any]{Items: []any{item}})
	}
}
