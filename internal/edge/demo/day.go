package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/reknock/reknock/client"
)

const (
	// badDeploy is how many shipments there are at the start, whose e-mails all die.
	badDeploy = 48
	beat      = 500 * time.Millisecond
	// A wave takes the shipments from well under what the carrier admits to well over it, and back.
	wave         = 200 * time.Second
	reminderTime = 100 * time.Second
)

// day is the traffic of a small shop, and the trouble of its providers.
type day struct {
	*client.Client
	began   time.Time
	carrier bucket

	shipments, beats int
	owed             float64 // shipments
}

func newDay(c *client.Client) *day { return &day{Client: c, began: time.Now()} }

// message is the payload of every event.
type message struct {
	Number   int    `json:"number"`
	Template string `json:"template,omitzero"`
	Phone    string `json:"phone,omitzero"`
	Email    string `json:"email,omitzero"`
}

func (d *day) setUp(ctx context.Context) error {
	for _, q := range d.queues() {
		q.Retention = client.Duration(time.Hour)
		if _, err := d.SetQueue(ctx, q.QueueSettings, client.Replace()); err != nil { // the story has had some of them push
			return err
		}
	}
	for _, s := range []client.ScheduleSettings{
		{Name: "stock-check", Cron: "* * * * *", Queues: []string{"timeline"}},
		{Name: "weekly-digest", Cron: "30 9 * * 1", Timezone: "America/New_York", Queues: []string{"email"}},
	} {
		if _, err := d.SetSchedule(ctx, client.SetScheduleRequest{ScheduleSettings: s, Payload: []byte(`{"number":1}`)}); err != nil {
			return err
		}
	}
	var events []client.Event
	for range badDeploy {
		events = append(events, d.shipment("shipped_v2"))
	}
	for n := range 8 {
		events = append(events, invoice(n+1))
	}
	for n := range 400 {
		events = append(events, contact(n, shops[min(n/12, 1)]))
	}
	return d.send(ctx, append(events, reminder(1, reminderTime*2/5)))
}

func (d *day) publish(ctx context.Context) error {
	for beats := time.Tick(beat); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-beats:
		}
		if err := d.send(ctx, d.next()); err != nil {
			return err
		}
	}
}

func (d *day) next() (events []client.Event) {
	d.beats++
	swing := math.Sin(2 * math.Pi * float64(time.Since(d.began)) / float64(wave))
	for d.owed += carrierRate * (0.8 + 0.6*swing) * beat.Seconds(); d.owed >= 1; d.owed-- {
		events = append(events, d.shipment("shipped"))
	}
	events = append(events, contact(400+d.beats, shops[d.beats%len(shops)]))
	if d.beats%5 == 0 {
		events = append(events, invoice(8+d.beats/5))
	}
	if d.beats%16 == 0 {
		events = append(events, reminder(4+d.beats/16, reminderTime))
	}
	return events
}

func (d *day) send(ctx context.Context, events []client.Event) error {
	if len(events) == 0 {
		return nil
	}
	results, err := d.PublishBatch(ctx, events)
	for _, result := range results {
		if result.Error != nil {
			return result.Error
		}
	}
	return err
}

// shipment gives each shipment three updates, and one in 29 a phone number that lacks digits.
func (d *day) shipment(template string) client.Event {
	n, entity := d.shipments, fmt.Sprint("shipment:", 1000+d.shipments/3)
	d.shipments++
	m := message{Number: n, Template: template, Phone: fmt.Sprintf("+120255501%02d", n%100), Email: fmt.Sprintf("customer%d@example.com", n/3)}
	if n%29 == 4 {
		m.Phone = m.Phone[:8]
	}
	return m.event(topic, entity, fmt.Sprintf("%s:v%d", entity, n%3+1))
}

func invoice(n int) client.Event {
	id := fmt.Sprint("invoice:", 7000+n)
	return message{Number: n}.event("invoice.issued", id, id+":issued")
}

func contact(n int, shop string) client.Event {
	id := fmt.Sprint("contact:", 20000+n)
	e := message{Number: n}.event("contact.changed", id, id+":changed")
	e.Tenant = shop
	return e
}

func reminder(n int, within time.Duration) client.Event {
	id := fmt.Sprint("pickup:", 300+n)
	e := message{Number: n}.event("pickup.due", id, id+":reminder")
	e.Deadline = client.Time(time.Now().Add(within))
	return e
}

func (m message) event(topic, entity, id string) client.Event {
	payload, _ := json.Marshal(m) // numbers and texts always encode
	return client.Event{ID: id, Topic: topic, Entity: entity, Payload: payload}
}
