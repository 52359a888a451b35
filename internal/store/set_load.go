package store

import (
	"cmp"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// loader fills a working set. Its statements wait until send, and so share a round trip. After a failure it does nothing.
type loader struct {
	*Tx
	set     *WorkingSet
	err     error
	waiting bool
}

func (l *loader) query(sql string, args []any, each func(dialect.Scanner) error) {
	l.do(func() error { return l.conn.Query(sql, args, each) })
}

func (l *loader) do(statement func() error) {
	if l.err == nil {
		l.err, l.waiting = statement(), true
	}
}

// send reports whether there was anything to send, and it went well.
func (l *loader) send() (sent bool) {
	sent, l.waiting = l.waiting, false
	if sent && l.err == nil {
		l.err = l.conn.Send()
	}
	return sent && l.err == nil
}

// loadKeys takes two round trips, the first of which also begins the transaction.
func (tx *Tx) loadKeys(set *WorkingSet, keys Keys) error {
	l := &loader{Tx: tx, set: set}
	set.deliveries = make(map[delivery.ID]*Delivery, len(keys.Deliveries)+len(keys.Loaded))
	for _, d := range keys.Loaded {
		set.adopt(d)
	}
	if len(keys.Deliveries) > 0 {
		l.query(live.selectWith(l.withIDs()), []any{numbers(keys.Deliveries)}, newDeliveryReader().each(func(d *Delivery) { set.adopt(d) }))
	}
	l.do(func() error { return l.queryEvents(digestsOf(keys.Events), set.events) })
	l.do(func() error { return l.querySubscriptions(keys.Topics, &set.subscriptions) })
	l.send()
	// Only a late or a repeated settle is about a delivery that has finished.
	l.do(func() error { return l.findDeliveries(set.deliveries, keys.Deliveries, finished) })
	if tx.Now.IsZero() {
		tx.Now = tx.conn.Now()
	}
	set.Now = tx.Now

	l.loadQueues(keys.Queues)
	l.send()
	return l.err
}

func (l *loader) loadQueues(named []string) {
	wanted := map[string]bool{}
	for _, name := range named {
		wanted[name] = true
	}
	for _, d := range l.set.deliveries {
		wanted[d.Queue] = true
	}
	l.set.subscriptions.addQueues(wanted)
	if len(wanted) == 0 {
		return
	}
	names := sortedKeys(wanted)
	l.do(func() error { return l.useQueues(names) })
	sql := selectFrom(fromQueues, queueColumns+", "+runningOf("q.provider")) + ` WHERE name ` + l.conn.OneOf("$1")
	l.query(sql, []any{names}, func(scan dialect.Scanner) error {
		q := &Queue{}
		scan(append(queueFields(q), &q.Provider.running, &q.Provider.pushing)...)
		l.set.queues[q.Name] = q
		l.set.providers[q.Provider.Name] = cmp.Or(l.set.providers[q.Provider.Name], new(q.Provider))
		return nil
	})
}

// loadPlan takes one round trip. It takes more only for what that one shows to be missing:
// large payloads, redriven work, probes, and the lines of work that is found to have expired or been superseded.
func (tx *Tx) loadPlan(set *WorkingSet) error {
	l := &loader{Tx: tx, set: set}
	l.lockProviders()
	l.lockLines(set.debounceLocks())
	l.loadPolls()
	l.loadForPublishes()
	l.loadForClaims()
	for l.send() {
		l.completeClaims()
		l.lockLateLines()
	}
	set.makeRoom()
	return l.err
}
