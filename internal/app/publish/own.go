package publish

import (
	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store"
)

// Own is an event of the server's own. Without an id it gets a fresh one, and so does one whose id is taken.
type Own struct {
	client.Event
	// Restored says that it may have been published before, between a backup and its restore.
	Restored bool
}

// Within publishes the server's own events as a part of another write. They skip the checks
// of what clients send. One that has no subscriber is refused, and leaves no row.
func Within(tx *store.Tx, events ...Own) (results []client.PublishResult, err error) {
	drafts := make([]draft, len(events))
	for i := range events {
		drafts[i] = draft{Event: events[i].Event, own: &events[i]}
		drafts[i].identify()
	}
	for len(results) < len(drafts) {
		a := &accept{who: auth.Server, drafts: drafts[len(results):], whenFull: takeIt}
		if err := tx.Run(a); err != nil {
			return nil, err
		}
		results = append(results, a.results...)
	}
	return results, nil
}

var followUpTopics = map[delivery.State]string{delivery.Dead: client.TopicDead, delivery.Expired: client.TopicExpired}

// FollowUp is the store.FollowUp that publishes an event for each delivery that has died or expired.
// A delivery of one of Reknock's own events gets none, so that a subscriber which fails cannot feed itself.
func FollowUp(tx *store.Tx, ended []store.Change) error {
	ended, err := subscribedTo(tx, ended)
	if len(ended) == 0 || err != nil {
		return err
	}
	topics, err := tx.TopicsOf(ended)
	var events []Own
	for i := 0; i < len(ended) && err == nil; i++ {
		if c := ended[i]; !topic.Own(topics[i]) {
			e := Own{Event: client.Event{Topic: followUpTopics[c.State], Entity: c.Entity}}
			e.Payload, err = json.Marshal(describe(c.Delivery, topics[i]))
			events = append(events, e)
		}
	}
	if err == nil {
		_, err = Within(tx, events...)
	}
	return err
}

func subscribedTo(tx *store.Tx, ended []store.Change) (wanted []store.Change, _ error) {
	queues := catalog.In(&tx.View)
	for _, c := range ended {
		if names, err := queues.Subscribers(followUpTopics[c.State]); err != nil {
			return nil, err
		} else if len(names) > 0 {
			wanted = append(wanted, c)
		}
	}
	return wanted, nil
}

// describe leaves out the error text, which may quote the payload.
func describe(d *delivery.Delivery, topic string) client.Ended {
	return client.Ended{
		Text:       string(d.State) + " (" + string(d.Reason) + "): delivery " + d.ID.String() + " of queue " + d.Queue,
		DeliveryID: d.ID.String(), Queue: d.Queue, EventID: d.EventID, Topic: topic, Entity: d.Entity, Tenant: d.Tenant, Key: d.Key(),
		State: client.State(d.State), Reason: string(d.Reason), Class: d.Class, Attempts: d.Attempts, MaybeSent: d.MaybeSent,
		Deadline: client.Time(d.Deadline), FinishedAt: client.Time(d.FinishedAt),
	}
}
