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
	if a.chance(0.7) {
		_ = a.insist("event/publish", a.event(), &answer.Items[0])
	} else {
		_ = a.insist("event/publish-batch", client.Batch{Events: []client.Event{a.event(), a.event(), a.event()}}, &answer)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, result := range answer.Items {
		if result.Published != nil {
			a.published = append(a.published, result.Deliveries...)
		}
	}
}

func (a *actor) event() client.Event {
	e := client.Event{
		ID: a.name(), Topic: oneOf(a, "order.placed", "order.paid", "order.line.added"), Payload: a.payload(),
		Entity: fmt.Sprint("order:", a.dice.IntN(20)), OrderKey: oneOf(a, "", "", "a", "b"),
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
