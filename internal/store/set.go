package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// WorkingSet is the rows of a group of commands. It has one copy of each, so a command sees what
// those before it have changed. It holds no connection: its Plan methods only note what is to be loaded.
type WorkingSet struct {
	// Now is the store's clock, in whole milliseconds. Rules take their time from here.
	Now time.Time

	shared  bool
	full    error // see Tx.CheckDisk
	counts  *tally
	news    *News
	late    *lateLocks
	changes int
	failure error // that has the whole group run again

	queues        map[string]*Queue
	subscriptions subscriptions
	providers     map[string]*Provider
	events        map[string]*Event
	deliveries    map[delivery.ID]*Delivery

	publishing
	claiming
	tenants tenants
	lines   lines
	polls   polls

	dirty   []*Delivery
	results [][]any  // new rows of that table
	failed  []Change // deaths and expiries
}

func newWorkingSet(tx *Tx) *WorkingSet {
	return &WorkingSet{
		shared: tx.shared, full: tx.CheckDisk(), counts: &tx.counts, news: &tx.news, late: &tx.late,
		queues: map[string]*Queue{}, providers: map[string]*Provider{}, events: map[string]*Event{},
		publishing: newPublishing(), claiming: newClaiming(), tenants: newTenants(), lines: newLines(), polls: polls{},
	}
}

// Shared reports whether other nodes may be writing too.
func (s *WorkingSet) Shared() bool { return s.shared }

// Queue returns one of the Keys, or nil if there is no such queue.
func (s *WorkingSet) Queue(name string) *Queue { return s.queues[name] }

// Subscribers returns the names of the queues that match a topic of the Keys: sorted, and each once.
func (s *WorkingSet) Subscribers(topic string) []string { return s.subscriptions.matching(topic) }

// Event returns one of the Keys, which the group may just have added, or nil.
func (s *WorkingSet) Event(id string) *Event { return s.events[id] }

// Delivery returns one of the Keys, or nil. It is locked, and may be changed and saved.
func (s *WorkingSet) Delivery(id delivery.ID) *Delivery { return s.deliveries[id] }

// adopt returns the set's own copy of a delivery that was just read.
func (s *WorkingSet) adopt(d *Delivery) *Delivery {
	if known := s.deliveries[d.ID]; known != nil {
		return known
	}
	s.deliveries[d.ID] = d
	return d
}

// makeRoom spares the lists of a group from growing step by step.
func (s *WorkingSet) makeRoom() {
	changing := len(s.deliveries) + len(s.ids)
	s.dirty, s.news.Commit.Changes = slices.Grow(s.dirty, changing), slices.Grow(s.news.Commit.Changes, changing+min(len(s.ids), s.askedInAll()))
}

// PlanEnd is for a delivery whose attempt a command may end, and which may end with it.
func (s *WorkingSet) PlanEnd(d *Delivery) {
	s.planLineOf(d)
	if q := s.queues[d.Queue]; q != nil && d.State == delivery.Leased {
		s.providers[q.Provider.Name].ending++
	}
}

// Save takes a delivery as the rules left it. It is the only way that one changes, and so it
// also keeps the lines and the counts, and notes what those who watch the store are to be told.
func (s *WorkingSet) Save(d *Delivery) {
	s.changes++
	if !d.dirty {
		d.dirty, s.dirty = true, append(s.dirty, d)
	}
	head := s.moveInLine(d)
	s.counts.add(d, s.queues[d.Queue])
	if d.State != d.saved.state {
		s.tenants.countAttempt(d, s.queues[d.Queue])
		s.noteChange(d)
	}
	d.markSaved()
	if head != nil {
		head.Unblock()
		s.Save(head)
	}
}

func (s *WorkingSet) noteChange(d *Delivery) {
	c := changeOf(d)
	s.news.Commit.Changes = append(s.news.Commit.Changes, c)
	if d.State == delivery.Dead || d.State == delivery.Expired {
		s.failed = append(s.failed, c)
	}
}

// writeSet writes the net change of a group, and then follows up its deaths and expiries.
func (tx *Tx) writeSet(s *WorkingSet) error {
	if s.failure != nil {
		return s.failure
	}
	for _, write := range []func(*WorkingSet) error{tx.writeFirsts, tx.writeEvents, tx.writeLines, tx.writeResults, tx.writeDeliveries, tx.writeProviders, tx.writePolls, tx.writeFlows} {
		if err := write(s); err != nil {
			return err
		}
	}
	if len(s.failed) == 0 || tx.followUp == nil {
		return nil
	}
	return tx.followUp(tx, s.failed)
}

// tableWrite is the deliveries that enter a table, stay in it or leave it.
type tableWrite struct {
	entering, staying [][]any
	leaving           []int64
}

func (tx *Tx) writeDeliveries(s *WorkingSet) error {
	if err := moveDetails(tx.conn, s.dirty); err != nil {
		return err
	}
	writes := map[*deliveryTable]*tableWrite{live: {}, finished: {}}
	for _, d := range s.dirty {
		table := tableOf(d.State)
		to, from := writes[table], writes[d.stored.table]
		if to == from {
			to.staying = append(to.staying, table.rowOf(d))
		} else {
			to.entering = append(to.entering, table.rowOf(d))
		}
		if from != nil && from != to {
			from.leaving = append(from.leaving, int64(d.ID))
		}
		tx.news.addDelivery(&d.Delivery, s.Now)
		if q := s.queues[d.Queue]; d.State == delivery.Dead && q != nil && q.DeadLetterQueue != "" {
			tx.news.addDue(q.DeadLetterQueue, d.VisibleAt().Sub(s.Now))
		}
		d.markStored()
		tx.noteWritten(d)
	}
	for _, table := range deliveryTables {
		w := writes[table]
		if err := cmp.Or(tx.deleteAll(table.name, "id", w.leaving), tx.insert(table.put, w.staying...), tx.insert(table.add, w.entering...)); err != nil {
			return err
		}
	}
	return nil
}
