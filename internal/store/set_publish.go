package store

import (
	"slices"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// GroupDeliveries keeps widely fanned-out events from holding up all other writes. One event is never split, however wide it is.
const GroupDeliveries = 10_000

// publishing is the part of a working set that publishes use.
type publishing struct {
	planned  int // deliveries, new or to be looked at
	idsAsked int
	ids      []int64
	arriving map[string]int // by queue, the new deliveries that are expected to be due at once

	backlogs    map[string]int // live deliveries as of the last commit
	debounced   map[string][]*Delivery
	replaceable map[string][]*Delivery // by queue and key
	summaries   map[delivery.ID]*Summary
	firsts      map[string]First

	added []*NewEvent
}

func newPublishing() publishing {
	return publishing{
		arriving: map[string]int{}, backlogs: map[string]int{}, firsts: map[string]First{},
		debounced: map[string][]*Delivery{}, replaceable: map[string][]*Delivery{}, summaries: map[delivery.ID]*Summary{},
	}
}

// MayPlanEvent reports whether the group may plan another event.
func (s *WorkingSet) MayPlanEvent() bool { return s.planned < GroupDeliveries }

// CheckDisk is that of Tx.
func (s *WorkingSet) CheckDisk() error { return s.full }

// PlanEvent must come before AddEvent.
func (s *WorkingSet) PlanEvent(queues []string, orderKey string, dueNow bool) {
	s.planned += len(queues)
	s.idsAsked += max(len(queues), 1)
	for _, queue := range queues {
		if orderKey != "" {
			s.planLine(lineName(queue, orderKey))
		}
		if dueNow {
			s.arriving[queue]++
		}
	}
}

// PlanSummaries must come before Summary.
func (s *WorkingSet) PlanSummaries(e *Event) {
	s.planned += len(e.FanOut)
	for _, branch := range e.FanOut {
		s.summaries[branch.ID] = nil
	}
}

// Summary returns a delivery to look at, or nil if it is no longer kept.
func (s *WorkingSet) Summary(id delivery.ID) *Summary {
	if d := s.deliveries[id]; d != nil {
		return (*Summary)(d)
	}
	return s.summaries[id]
}

// PlanBacklog must come before Backlog.
func (s *WorkingSet) PlanBacklog(queue string) { s.backlogs[queue] = 0 }

// Backlog counts the live deliveries of a queue, with the group's own changes.
func (s *WorkingSet) Backlog(queue string) int { return s.backlogs[queue] + s.counts.live(queue) }

// PlanDebounce must come before Debounced.
func (s *WorkingSet) PlanDebounce(key string) { s.debounced[key] = nil }

// Debounced returns the deliveries of a queue that a newer event with the key could supersede. It leaves
// out those that another writer holds, which most likely is starting an attempt.
func (s *WorkingSet) Debounced(queue, key string) (found []*Delivery) {
	s.debounced[key] = slices.DeleteFunc(s.debounced[key], func(d *Delivery) bool { return d.DebounceKey != key })
	for _, d := range s.debounced[key] {
		if d.Queue == queue {
			found = append(found, d)
		}
	}
	return found
}

// debounceLocks cannot collide with the names of lines, since no queue's name is empty.
func (s *WorkingSet) debounceLocks() []string { return prefixed("/", sortedKeys(s.debounced)) }

func (l *loader) loadForPublishes() {
	s := l.set
	l.loadFirsts()
	if len(s.debounced) > 0 {
		clauses := `WHERE debounce_key ` + l.conn.OneOf("$1") + ` AND debounce_key <> ''` + l.conn.Locking(dialect.SkipLocked)
		l.query(live.selectWith(clauses), []any{sortedKeys(s.debounced)}, newDeliveryReader().each(func(d *Delivery) {
			d = s.adopt(d)
			s.debounced[d.DebounceKey] = append(s.debounced[d.DebounceKey], d)
			s.planLineOf(d)
		}))
	}
	if len(s.backlogs) > 0 {
		l.do(func() error {
			return queryCounts(&l.View, "counts", "queue", sortedKeys(s.backlogs), func(queue, state string, n int) {
				if delivery.State(state).Live() {
					s.backlogs[queue] += n
				}
			})
		})
	}
	if len(s.summaries) > 0 {
		l.query(l.selectSummaries(), []any{numbers(sortedKeys(s.summaries))}, eachSummary(func(d *Summary) { s.summaries[d.ID] = d }))
	}
	if s.idsAsked > 0 { // after the lines are locked, so that ids rise along each
		s.ids = make([]int64, s.idsAsked)
		l.do(func() error { return l.conn.Reserve(s.ids) })
	}
}

// AddEvent adds an event with its deliveries, and gives those their ids, in order. Its own id must be among
// the Keys, unless it is a fresh random one: PostgreSQL would refuse one that is taken, and SQLite would not.
func (s *WorkingSet) AddEvent(e *NewEvent, deliveries []*Delivery) {
	s.changes++
	// An event is numbered like its first delivery, and so needs an id of its own only if it has none.
	used := max(len(deliveries), 1)
	e.seq, e.lastID, e.FanOut = s.ids[0], s.ids[used-1], make([]Branch, len(deliveries))
	for i, d := range deliveries {
		d.ID, d.eventRow = delivery.ID(s.ids[i]), e.seq
		e.FanOut[i] = Branch{d.ID, d.Queue}
		s.Save(s.adopt(d))
		s.offer(d, e)
		s.addReplaceable(d)
		if d.DebounceKey != "" {
			s.debounced[d.DebounceKey] = append(s.debounced[d.DebounceKey], d)
		}
	}
	s.ids, s.added, s.events[e.ID] = s.ids[used:], append(s.added, e), &e.Event
}

func (tx *Tx) writeEvents(s *WorkingSet) error {
	if len(s.added) == 0 {
		return nil
	}
	if err := tx.conn.Use(s.added[len(s.added)-1].lastID); err != nil {
		return err
	}
	return tx.insert(intoEvents, dialect.Mapped(s.added, (*NewEvent).row)...)
}
