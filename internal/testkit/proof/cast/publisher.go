package cast

import (
	"fmt"
	"time"

	"github.com/reknock/reknock/client"
)

// Secret is in every payload that a client sends, and so must be in no log.
const Secret = "9007199254740993"

func (a *actor) payload() []byte {
	return fmt.Appendf(nil, `{"card": %s, "of":%q,"note":"<\u00e9>%*s"}`, Secret, a.name(), oneOf(a, 0, 0, 0, 5000), "")
}

// publish sends one event, or a batch.
func (a *actor) publish() {
	a.pause(1200 * time.Millisecond)
	answer := client.Results[client.PublishResult]{Items: make([]client.PublishResult, 1)}
	switch e := a.event(); {
	case a.chance(0.01) && a.spoilt.CompareAndSwap(false, true):
		a.act("event/publish-batch", a.spoiltBatch())
	case a.chance(0.06):
		a.act("event/publish-batch", a.flood())
	case a.chance(0.08):
		_ = a.insist("event/publish", likeTheNextTick(), &answer.Items[0])
	case a.chance(0.3):
		_ = a.insist("event/publish-batch", client.Batch{Events: []client.Event{e, a.event(), a.event()}}, &answer)
	case a.insist("event/publish", e, &answer.Items[0]) == nil && a.chance(0.2):
		a.repeat(e)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, result := range answer.Items {
		if result.Published != nil && len(result.Deliveries) > 0 {
			a.published = append(a.published, result.Published)
		}
	}
}

// spoiltID begins the id of an event whose first attempt the provider refuses for good.
const spoiltID = "spoilt-"

func (a *actor) spoiltBatch() (batch client.Batch) {
	for range 15 {
		batch.Events = append(batch.Events, client.Event{ID: spoiltID + a.name(), Queues: []string{Email}, Payload: a.payload()})
	}
	return batch
}

// flood has work that must not wait for all that is ahead of it: another tenant's, or of a higher priority.
func (a *actor) flood() (batch client.Batch) {
	e := client.Event{Queues: []string{oneOf(a, Email, Hook)}, Tenant: busyTenant, Priority: oneOf(a, 0, 0, 4)}
	for i := range 12 {
		if i == 11 {
			e.Tenant, e.Priority = oneOf(a, "", "rare-"+a.name()), 0
		}
		e.ID, e.Payload = a.name(), a.payload()
		batch.Events = append(batch.Events, e)
	}
	return batch
}

// repeat publishes an event again, as it was or for a later time.
func (a *actor) repeat(e client.Event) {
	a.pause(300 * time.Millisecond)
	e.Delay += oneOf(a, 0, client.Duration(time.Second))
	a.act("event/publish", e)
}

// likeTheNextTick takes the id that the schedule is about to use. In every other second it has the tick's payload too.
func likeTheNextTick() client.Event {
	at := time.Now().Truncate(time.Second).Add(time.Second)
	payload := []string{tickPayload, `"mine"`}[at.Second()%2]
	return client.Event{ID: schedule + "@" + at.UTC().Format(time.RFC3339), Queues: []string{Email}, Payload: []byte(payload)}
}

func (a *actor) event() client.Event {
	e := client.Event{
		ID: a.name(), Topic: oneOf(a, "order.placed", "order.paid", "order.line.added"), Payload: a.payload(),
		Entity: fmt.Sprint("order:", a.dice.IntN(20)), OrderKey: oneOf(a, "", "", "a", "b"),
		Tenant: oneOf(a, "", oneOf(a, tenants...)), Priority: oneOf(a, 0, 0, 0, 1, 5),
	}
	switch a.dice.IntN(12) {
	case 0:
		e.Delay = a.between(time.Millisecond, 3*time.Second)
	case 1, 2:
		e.Deadline = client.Time(time.Now().Add(a.between(0, 5*time.Second).Std()).Truncate(time.Millisecond))
	case 3:
		e.Debounce = &client.Debounce{Key: "digest", Wait: a.between(time.Millisecond, 3*time.Second)}
	case 4:
		e.Queues = []string{Email, Hook}
	case 5:
		e.Topic = oneOf(a, e.Topic, "nobody.listens")
	}
	return e
}
