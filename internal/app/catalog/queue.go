package catalog

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Queue is a queue as the server knows it: defaults filled in, secrets in the clear.
type Queue struct {
	client.QueueSettings
	Paused  bool
	Gone    bool // it was paused because its target said so
	Managed bool
	// Deleting says that a forced delete is cancelling its work, or was cut short. It takes no new work until it is resumed.
	Deleting bool

	row store.Queue
}

// PaceAt returns the queue's provider, and what has been learned of the queue itself, as they were read with it. They are to be looked at and not saved.
func (q *Queue) PaceAt(now time.Time) (p *Provider, own *Paced, err error) {
	q.row.Provider.Name = q.Provider // also for a queue that was not read
	if p, err = DecodeProvider(q.row.Provider, now); err != nil || !q.row.HasSiblings {
		return p, &Paced{}, err
	}
	paced, err := decodePaced(&q.row.Paced, now)
	return p, paced.Own(p), err
}

// Overflows reports whether new work is put into the DLQ while the queue is full, and not refused.
func (q *Queue) Overflows() bool { return q.OnFull == "dead" }

// PushMargin is what a push's lease has beyond the call, for recording the outcome.
const PushMargin = 5 * time.Second

// PushPatience is how long a push may take in all, if a broker or a mail server has the message and is slow to confirm it.
// That is the ten minutes of RFC 5321, since to give up makes a copy. A timeout that is set below the default is meant, and holds.
func (q *Queue) PushPatience() time.Duration {
	timeout := q.Push.Timeout()
	if q.Push.Connector.Timeout < defaultPushTimeout || q.SendsWakeUps() {
		return timeout.Std()
	}
	return max(timeout.Std(), min(timeout.Std()+limit.PushTimeout, q.Timeout.Std()-PushMargin))
}

// SendsWakeUps reports whether the queue pushes, and leaves it to a consumer to settle.
func (q *Queue) SendsWakeUps() bool { return q.Push != nil && q.Push.Settle == client.SettleByConsumer }

// Policy returns the settings that the rules read.
func (q *Queue) Policy() delivery.Policy {
	p := delivery.Policy{
		Retry:       delivery.Retry{MaxAttempts: q.Retry.MaxAttempts, Base: q.Retry.Base.Std(), Max: q.Retry.Max.Std()},
		GiveUpAfter: q.Retry.GiveUpAfter.Std(),
		MaxWait:     q.MaxWait.Std(),
		Timeout:     q.Timeout.Std(),
		MaxRedrives: *q.MaxRedrives,
		HoldUnknown: q.OnUnknown == "hold",
		HoldOrder:   q.OnDeadHead == "hold",
	}
	if a := q.AutoRedrive; a != nil {
		p.Auto = delivery.Auto{Classes: a.Classes, Wait: a.Wait.Std(), Max: a.MaxPerDelivery}
	}
	if len(q.Retry.ByClass) > 0 {
		p.ByClass = make(map[string]delivery.Override, len(q.Retry.ByClass))
	}
	for class, o := range q.Retry.ByClass {
		p.ByClass[class] = delivery.Override{
			Kind:  delivery.Kind(o.Kind),
			Retry: delivery.Retry{MaxAttempts: o.Attempts, Base: o.Base.Std(), Max: o.Max.Std()},
		}
	}
	return p
}

// Settings are stored as the API takes them. Both forms must stay readable for
// ever, so one type serves for both.

func decode(row *store.Queue) (*Queue, error) {
	q := &Queue{Paused: row.Paused, Gone: row.Gone, Managed: row.Managed, Deleting: row.Deleting, row: *row}
	if err := json.Unmarshal(row.Settings, &q.QueueSettings); err != nil {
		return nil, fmt.Errorf("the stored settings of queue %s: %w", row.Name, err)
	}
	return q, nil
}

func save(tx *store.Tx, q *Queue) error {
	settings, err := json.Marshal(q.QueueSettings, json.Deterministic(true))
	if err != nil {
		return err
	}
	row := store.Queue{
		Name: q.Name, Settings: settings, Paused: q.Paused, Gone: q.Gone, Managed: q.Managed, Deleting: q.Deleting,
		Pushes: q.Push != nil, Provider: store.Provider{Name: q.Provider}, DeadLetterQueue: q.SQS.DeadLetterQueue,
	}
	return tx.SaveQueue(row, q.Topics)
}

// all returns every queue under its name.
func all(v *store.View) (map[string]*Queue, error) {
	rows, err := v.AllQueues()
	queues := make(map[string]*Queue, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		queues[rows[i].Name], err = decode(&rows[i])
	}
	return queues, err
}
