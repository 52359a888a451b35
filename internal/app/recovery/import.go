package recovery

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Letter is a dead letter with what only a connector may say of it.
type Letter struct {
	client.DeadLetter
	Attributes string
	Round      *int
	Refusal    error // if it could not even be read

	metadata store.Metadata
}

// Import takes work that has died elsewhere into a queue's DLQ, in one commit. verb is what the audit trail calls that.
// Each letter is accepted or refused by itself. An error leaves it open whether all were.
func (r *Recovery) Import(ctx context.Context, who auth.Caller, queue, verb, reason string, letters []Letter) ([]client.Imported, error) {
	reason, err := refuse.UnlessReason(reason)
	if err != nil {
		return nil, err
	}
	for i := range letters {
		letters[i].Refusal = cmp.Or(letters[i].Refusal, letters[i].check())
	}
	return store.Write(ctx, r.store, func(tx *store.Tx) ([]client.Imported, error) {
		im := importing{tx: tx, who: who, queue: queue, byID: map[string]*delivery.Delivery{}}
		if _, err := catalog.In(&tx.View).QueueFor(who, queue); err != nil {
			return nil, err
		}
		return im.run(letters, store.AuditEntry{Actor: who.Name, Action: verb, Reason: reason})
	})
}

func (l *Letter) check() (err error) {
	l.metadata, err = publish.NewMetadata(l.Headers, l.Attributes)
	return cmp.Or(refuse.UnlessID("id", l.ID), refuse.UnlessID("entity", l.Entity), refuse.UnlessID("tenant", l.Tenant), refuse.UnlessPayload(l.Payload), err)
}

// ReadyToImport returns the error that any import would now meet, if the store takes no writes.
func (r *Recovery) ReadyToImport(ctx context.Context) error {
	_, err := store.Write(ctx, r.store, func(tx *store.Tx) (none struct{}, _ error) { return none, tx.TryWrite() })
	return err
}

// death tames odd values, since to refuse them would leave the work where it is.
func (l *Letter) death() delivery.Death {
	sane := func(t client.Time) time.Time {
		if t.Std().Unix() <= 0 || t.Std().Year() > 9999 {
			return time.Time{}
		}
		return t.Std().Truncate(time.Millisecond)
	}
	return delivery.Death{
		Class: cmp.Or(clean.Class(l.Class, limit.Name), "imported"), Error: clean.Text(l.Error, limit.Text),
		Attempts: min(l.Attempts, limit.Attempts), First: sane(l.FirstFailedAt), At: sane(l.DiedAt), Round: l.Round,
	}
}

// importing is some letters on their way through a transaction.
type importing struct {
	tx    *store.Tx
	who   auth.Caller
	queue string

	events map[string]*store.Event
	stored map[delivery.ID]*store.Delivery
	byKey  map[string][]*store.Delivery // by the event's half of it

	added additions
	byID  map[string]*delivery.Delivery // of those
	again []*store.Delivery
}

func (im *importing) run(letters []Letter, entry store.AuditEntry) ([]client.Imported, error) {
	if err := im.load(letters); err != nil {
		return nil, err
	}
	results, deliveries := make([]client.Imported, len(letters)), make([]*delivery.Delivery, len(letters))
	for i := range letters {
		var err error
		deliveries[i], results[i].Result, err = im.decide(&letters[i])
		results[i].Error = refuse.As(err)
	}
	if err := im.save(entry); err != nil {
		return nil, err
	}
	for i, d := range deliveries {
		if d != nil {
			results[i].DeliveryID = d.ID.String()
		}
	}
	return results, nil
}

// load reads the deliveries that the letters may be about.
func (im *importing) load(letters []Letter) (err error) {
	var ids, keys []string
	for _, l := range letters {
		ids = append(ids, l.ID)
		if l.Key != "" {
			keys = append(keys, l.Key)
		}
	}
	named, namedErr := im.tx.Events(ids)
	keyed, keyedErr := im.tx.EventsOfKeys(keys)
	if err := cmp.Or(namedErr, keyedErr); err != nil {
		return err
	}
	var wanted []delivery.ID
	for _, e := range slices.Concat(slices.Collect(maps.Values(named)), slices.Collect(maps.Values(keyed))) {
		wanted = append(wanted, e.DeliveryIDs()...)
	}
	im.events, im.byKey = named, map[string][]*store.Delivery{}
	im.stored, err = im.tx.Deliveries(wanted...)
	for _, d := range im.stored {
		half := delivery.EventDigest(d.EventID)
		im.byKey[half] = append(im.byKey[half], d)
	}
	return err
}

func (im *importing) decide(l *Letter) (_ *delivery.Delivery, result string, refusal error) {
	death := l.death()
	for _, d := range im.byKey[delivery.EventDigestIn(l.Key)] {
		if d.Had(l.Key) && im.who.Reaches(d.Queue) {
			return &d.Delivery, im.dieAgain(d, death), nil
		}
	}
	death.Round = nil // it is of a delivery that is no longer kept
	switch e := im.events[l.ID]; {
	case l.Refusal != nil:
		return nil, "", l.Refusal
	case im.byID[l.ID] != nil:
		return im.byID[l.ID], client.ImportedKnown, nil
	case e == nil:
		return im.add(l, death), client.ImportedNew, nil
	case len(e.FanOut) == 1 && e.FanOut[0].Queue == im.queue && im.stored[e.FanOut[0].ID] != nil:
		d := im.stored[e.FanOut[0].ID]
		return &d.Delivery, im.dieAgain(d, death), nil
	}
	return nil, "", refuse.With(client.CodeEventConflict, "event %q belongs to other queues than %s; give this one another id", l.ID, im.queue)
}

func (im *importing) dieAgain(d *store.Delivery, death delivery.Death) (result string) {
	switch changed, err := d.DieAgain(death, im.tx.Now); {
	case errors.Is(err, delivery.ErrWrongState):
		return client.ImportedLive
	case !changed:
		return client.ImportedKnown
	}
	im.again = append(im.again, d)
	return client.ImportedAgain
}

func (im *importing) add(l *Letter, death delivery.Death) *delivery.Delivery {
	e := &store.NewEvent{
		Event:    store.Event{ID: l.ID, Entity: l.Entity, Tenant: l.Tenant, Named: true, PublishedAt: im.tx.Now, RunAt: im.tx.Now, Checksum: store.Checksum(l.Payload)},
		Payload:  l.Payload,
		Metadata: l.metadata,
	}
	d := &store.Delivery{Delivery: delivery.Delivery{Queue: im.queue, EventID: l.ID, Entity: l.Entity, Tenant: l.Tenant}}
	d.Import(death, im.tx.Now)
	im.added, im.byID[l.ID] = append(im.added, addition{e, d}), &d.Delivery
	return &d.Delivery
}

func (im *importing) save(entry store.AuditEntry) error {
	if err := im.tx.Run(im.added); err != nil {
		return err
	}
	entries := make([]store.AuditEntry, len(im.added))
	for i, a := range im.added {
		entries[i] = entry.About(&store.Delivery{Delivery: a.delivery.Delivery}) // as one that had no state before
	}
	return cmp.Or(im.tx.Audit(entries...), im.tx.SaveAudited(entry, im.again...))
}

// additions is the store.Command that adds imported events.
type additions []addition

type addition struct {
	event    *store.NewEvent
	delivery *store.Delivery
}

func (additions) Keys(*store.Keys) {}

func (all additions) Plan(set *store.WorkingSet) {
	for _, a := range all {
		set.PlanEvent([]string{a.delivery.Queue}, "", false)
	}
}

func (all additions) Decide(set *store.WorkingSet) error {
	if err := set.CheckDisk(); err != nil && len(all) > 0 {
		return err
	}
	for _, a := range all {
		set.AddEvent(a.event, []*store.Delivery{a.delivery})
	}
	return nil
}
