package store

import (
	"cmp"
	"slices"
	"time"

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

func (l *loader) queryEach(values any, sql string, args []any, each func(dialect.Scanner) error) {
	l.do(func() error { return l.conn.QueryEach(values, sql, args, each) })
}

// now is for a row that may arrive in the trip which reads the clock.
func (l *loader) now() time.Time {
	if l.Now.IsZero() {
		l.Now = l.conn.Now()
	}
	return l.Now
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

// loadKeys takes a round trip, which also begins the transaction, and a second if receipts or topics have to tell which queues are meant.
// Replace keys take two more.
func (tx *Tx) loadKeys(set *WorkingSet, keys Keys) error {
	l := &loader{Tx: tx, set: set}
	l.do(func() error { return l.querySubscriptions(keys.Topics, &set.subscriptions) })
	keys.Deliveries = slices.Concat(keys.Deliveries, l.findReplaceable(keys), tx.late.heads)
	set.deliveries = make(map[delivery.ID]*Delivery, len(keys.Deliveries)+len(keys.Loaded))
	for _, d := range keys.Loaded {
		set.adopt(d)
	}
	if unknown := tx.leased.copyInto(set, keys.Deliveries); len(unknown) > 0 {
		l.query(live.selectWith(l.withIDs()), []any{numbers(unknown)}, newDeliveryReader().each(func(d *Delivery) { set.adopt(d) }))
	}
	l.do(func() error { return l.queryEvents(keys.EventDigests, set.events) })
	if len(keys.Deliveries) > 0 || len(keys.Topics) > 0 {
		l.send()
		// Only a late or a repeated settle, or a replace key, is about a delivery that has finished.
		l.do(func() error { return l.findDeliveries(set.deliveries, keys.Deliveries, finished) })
	}
	l.loadQueues(keys.Queues)
	l.loadTenants(keys.Tenants)
	l.loadFlows(keys.Claims)
	l.send()
	if len(keys.ReplaceKeys) > 0 {
		for _, id := range sortedKeys(set.deliveries) {
			set.addReplaceable(set.deliveries[id])
		}
	}
	set.Now = l.now()
	return l.err
}

// queuesInPlay returns those that are named, those of the deliveries that are loaded, and those that may subscribe.
func (l *loader) queuesInPlay(named []string) []string {
	wanted := map[string]bool{}
	for _, name := range named {
		wanted[name] = true
	}
	for _, d := range l.set.deliveries {
		wanted[d.Queue] = true
	}
	l.set.subscriptions.addQueues(wanted)
	return sortedKeys(wanted)
}

func (l *loader) loadQueues(named []string) {
	names := l.queuesInPlay(named)
	if len(names) == 0 {
		return
	}
	// The clock follows the lock, or an attempt that has waited for a resume would be recorded as begun during the pause.
	l.do(func() error { return cmp.Or(l.useQueues(names), l.conn.ReadClock()) })
	sql := selectFrom(fromQueues, queueColumns+", "+runningOf("q.provider")) + ` WHERE name = $1 LIMIT 1` // which keeps PostgreSQL on the primary key
	l.queryEach(names, sql, nil, func(scan dialect.Scanner) error {
		q := &Queue{}
		scan(append(queueFields(q), &q.Provider.running, &q.Provider.pushing)...)
		l.set.queues[q.Name] = q
		l.set.providers[q.Provider.Name] = cmp.Or(l.set.providers[q.Provider.Name], new(q.Provider))
		return nil
	})
}

// loadPlan takes one round trip. It takes more only for what that one shows to be missing:
// large payloads, probes, runs, more work for a claim that some tenants could not fill, and the lines of work that is found to have expired or been superseded.
func (tx *Tx) loadPlan(set *WorkingSet) error {
	l := &loader{Tx: tx, set: set}
	l.lockProviders()
	l.lockLines(append(set.debounceLocks(), set.deduplicationLocks()...))
	l.loadPolls()
	l.loadForPublishes()
	l.loadTokens()
	l.loadForClaims()
	for l.send() {
		l.loadForClaims()
		l.lockLateLines()
	}
	set.makeRoom()
	return l.err
}
