package checker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
)

// Kind is a way to break a promise.
type Kind string

// The kinds.
const (
	Loss       Kind = "loss"
	Unfinished Kind = "unfinished work"
	Phantom    Kind = "phantom work"
	Altered    Kind = "altered work"
	Overlap    Kind = "overlapping leases"
	Revived    Kind = "revived ack"
	Stale      Kind = "stale receipt accepted"
	Dishonest  Kind = "repeat without maybe_sent"
	Bound      Kind = "exceeded bound"
	Order      Kind = "broken order"
	Unfair     Kind = "missed turn"
	Counts     Kind = "wrong counts"
	Unaudited  Kind = "missing audit row"
	Failure    Kind = "internal error"
)

// Fault is one broken promise.
type Fault struct {
	Kind Kind
	Text string
}

func (f Fault) String() string { return string(f.Kind) + ": " + f.Text }

// Figures say how much was checked.
type Figures struct {
	Requests, Unanswered int // the second are those whose sender never learned what came of them
	Events, Deliveries   int
	Attempts, Actions    int
	Lost                 int
	Duplicated           int // effects beyond the first of a delivery, but for those that an operator forced
}

// Add adds the figures of another run.
func (f *Figures) Add(g Figures) {
	*f = Figures{
		f.Requests + g.Requests, f.Unanswered + g.Unanswered, f.Events + g.Events, f.Deliveries + g.Deliveries,
		f.Attempts + g.Attempts, f.Actions + g.Actions, f.Lost + g.Lost, f.Duplicated + g.Duplicated,
	}
}

// record is a delivery as it ended, with all that bears on it.
type record struct {
	client.DeliveryRecord
	queue  client.Queue
	leases map[int]*lease // by attempt
	calls  []Call
	trail  []client.AuditEntry
}

func (r *record) String() string { return fmt.Sprintf("%s (%s in %s)", r.ID, r.EventID, r.Queue) }

type check struct {
	Ending
	seen
	records []*record
	byID    map[string]*record
	byEvent map[string][]*record
	faults  []Fault
	figures Figures
}

func (c *check) fault(kind Kind, format string, args ...any) {
	c.faults = append(c.faults, Fault{kind, fmt.Sprintf(format, args...)})
}

// Check returns the promises that were broken. It expects that nobody has changed a setting, that retention
// has removed nothing, that schedules tick each second and miss none, that each action had a reason of its own,
// and that nobody asked for a longer wait than retry.max.
func Check(h *History, e Ending) ([]Fault, Figures) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := &check{Ending: e, byID: map[string]*record{}, byEvent: map[string][]*record{}}
	c.seen = seen{offers: map[string][]offer{}, leases: map[string]*lease{}, receipts: map[string]*receipt{}, schedules: map[string]client.SetScheduleRequest{}}
	for _, e := range h.exchanges {
		if c.read(e); e.status == 0 || e.status/100 == 5 {
			c.figures.Unanswered++
		}
	}
	c.join(h.calls)
	for _, rule := range []func(){
		c.events, c.ticks, c.deaths, c.guarded, c.order, c.providers, c.tenants, c.turns, c.pauses, c.redrives, c.cancels, c.keptSettings,
		c.counts, c.actionsAudited, c.queuesAudited, c.redrivesAudited, c.sent, c.received,
	} {
		rule()
	}
	for _, r := range c.records {
		ofItsDoor := []func(*record){c.origin, c.content, c.attempts, c.honesty, c.timing}
		if r.isMessage() {
			ofItsDoor = []func(*record){c.deleted}
		}
		for _, rule := range append(ofItsDoor, c.fate, c.budget, c.revivals, c.changesAudited) {
			rule(r)
		}
		c.figures.Attempts += r.Attempts
	}
	c.figures.Requests, c.figures.Events, c.figures.Deliveries, c.figures.Actions = len(h.exchanges), len(c.byEvent), len(c.records), len(c.actions)
	slices.SortFunc(c.faults, func(a, b Fault) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(c.faults), c.figures
}

// join files each lease, call and audit entry under its delivery.
func (c *check) join(calls []Call) {
	for _, d := range c.Deliveries {
		r := &record{DeliveryRecord: d, leases: map[int]*lease{}}
		r.queue, _ = find(c.Queues, func(q client.Queue) bool { return q.Name == d.Queue })
		c.records, c.byID[d.ID], c.byEvent[d.EventID] = append(c.records, r), r, append(c.byEvent[d.EventID], r)
	}
	for _, l := range c.leases {
		switch r := c.byID[l.DeliveryID]; {
		case r == nil || r.EventID != l.EventID || r.Queue != l.Queue:
			c.fault(Loss, "%s was leased for %s in %s, and is gone", l.DeliveryID, l.EventID, l.Queue)
		case r.leases[l.Attempt] != nil:
			c.fault(Overlap, "attempt %d of %s was granted twice", l.Attempt, r)
		default:
			r.leases[l.Attempt] = l
		}
	}
	for _, call := range calls {
		if r := c.deliveryOf(call.EventID, call.Queue); r != nil {
			r.calls = append(r.calls, call)
		} else {
			c.fault(Phantom, "a provider was called for %s in %s, of which there is no record", call.EventID, call.Queue)
		}
	}
	for _, entry := range c.Audit {
		if r := c.byID[entry.DeliveryID]; r != nil {
			r.trail = append(r.trail, entry)
		}
	}
}

func (c *check) deliveryOf(event, queue string) *record {
	r, _ := find(c.byEvent[event], func(r *record) bool { return r.Queue == queue })
	return r
}

func find[T any](list []T, is func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, is); i >= 0 {
		return list[i], true
	}
	return found, false
}

func count[T any](list []T, is func(T) bool) (n int) {
	for _, item := range list {
		if is(item) {
			n++
		}
	}
	return n
}
