package checker

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
)

// The rules in this file are about what exists: all that was accepted, and nothing else.

// events wants each delivery of an event that was accepted, and all or none of any other.
func (c *check) events() {
	for id, offers := range c.offers {
		for _, o := range offers {
			if _, isTick := c.tick(id); o.refused || !o.accepted && (isTick || len(c.byEvent[id]) == 0) {
				continue
			}
			if first, _ := find(offers, func(o offer) bool { return o.accepted }); o.accepted && o.Delay != first.Delay {
				c.fault(Altered, "%s was accepted with a delay of %s, and with one of %s", id, first.Delay, o.Delay)
			}
			for _, queue := range c.subscribers(o.Event) {
				c.promised(o, queue)
			}
		}
	}
}

func (c *check) promised(o offer, queue string) {
	r := c.deliveryOf(o.ID, queue)
	if r == nil {
		c.figures.Lost++
		c.fault(Loss, "%s has no delivery in %s", o.ID, queue)
	}
	if r == nil || !o.accepted {
		return
	}
	told, ok := find(o.answer.Deliveries, func(d client.DeliveryRef) bool { return d.ID == r.ID && d.Queue == queue })
	if !ok {
		c.fault(Loss, "%s was accepted with %v, and now has %s", o.ID, o.answer.Deliveries, r)
	} else if o.answer.Duplicate && !r.mayHaveBeen(told.State, o.sent) {
		c.fault(Altered, "a repeat of its event said that %s was %q", r, told.State)
	}
}

// mayHaveBeen reports whether a state fits the record, at some time after since.
func (r *record) mayHaveBeen(state client.State, since time.Time) bool {
	switch state {
	case client.StatePending:
		return !r.seenBefore(1, since)
	case client.StateDelivered, client.StateObsolete, client.StateCancelled, client.StateDismissed:
		return r.State == state || slices.ContainsFunc(r.trail, isForced)
	}
	return state != ""
}

var wildcards = strings.NewReplacer(".", `\.`, "*", `[^.]+`, ">", ".+")

func (c *check) subscribers(e client.Event) (queues []string) {
	if len(e.Queues) > 0 {
		return e.Queues
	}
	for _, q := range c.Queues {
		if slices.ContainsFunc(q.Topics, func(p string) bool { return regexp.MustCompile("^" + wildcards.Replace(p) + "$").MatchString(e.Topic) }) {
			queues = append(queues, q.Name)
		}
	}
	return queues
}

// published returns the event that a client or a schedule may have published under an id.
func (c *check) published(id string) (client.Event, bool) {
	if s, ok := c.tick(id); ok {
		return client.Event{Topic: s.Topic, Queues: s.Queues, Payload: s.Payload}, true
	}
	o, ok := find(c.offers[id], func(o offer) bool { return !o.refused })
	return o.Event, ok
}

// tick returns the schedule that has published an event. The id cannot tell, since a client may have taken it first.
func (c *check) tick(id string) (s client.SetScheduleRequest, ok bool) {
	name, _, _ := strings.Cut(id, "@")
	s, ok = c.schedules[name]
	return s, ok && slices.ContainsFunc(c.byEvent[id], func(r *record) bool { return r.Entity == "schedule:"+name })
}

func hearsOfDeaths(q client.Queue) bool { return slices.Contains(q.Topics, client.TopicDead) }

// origin wants someone to have asked for a delivery.
func (c *check) origin(r *record) {
	if c.deliveryOf(r.EventID, r.Queue) != r {
		c.fault(Phantom, "%s is not the only one of its event and queue", r)
	}
	if e, ok := c.published(r.EventID); !hearsOfDeaths(r.queue) && (!ok || !slices.Contains(c.subscribers(e), r.Queue)) {
		c.fault(Phantom, "nobody published %s", r)
	}
}

// content wants each attempt to have the key, and the bytes of the event or of a correction.
func (c *check) content(r *record) {
	e, ok := c.published(r.EventID)
	if ok && (r.Tenant != e.Tenant || r.Priority != cmp.Or(e.Priority, usualPriority)) {
		c.fault(Altered, "%s has the tenant %q and the priority %d", r, r.Tenant, r.Priority)
	}
	hold := func(attempt int, key, payload string) {
		corrected := slices.ContainsFunc(c.actions, func(a action) bool { return a.target == r.ID && !a.refused && string(a.Payload) == payload })
		if key != r.Key || ok && payload != string(e.Payload) && !corrected {
			c.fault(Altered, "attempt %d of %s had the key %s and the payload %s", attempt, r, key, payload)
		}
	}
	for _, l := range r.leases {
		hold(l.Attempt, l.Key, string(l.Payload))
	}
	for _, call := range r.calls {
		payload := call.Payload
		if l := r.leases[call.Attempt]; l != nil && payload == "" {
			payload = string(l.Payload) // a worker need not pass it on
		}
		hold(call.Attempt, call.Key, payload)
	}
}

// fate wants a delivery to have ended, in a state that says what happened.
func (c *check) fate(r *record) {
	last, happened := item(r.History, max(len(r.History)-1, 0)), false
	switch r.State {
	case client.StateDelivered:
		happened = isAck(last.Outcome) || r.EndReason == "resolved"
	case client.StateObsolete:
		successor, _ := c.published(r.SupersededBy)
		own, _ := c.published(r.EventID)
		happened = last.Outcome == client.OutcomeObsolete ||
			r.Attempts == 0 && own.Debounce != nil && successor.Debounce != nil && own.Debounce.Key == successor.Debounce.Key
	case client.StateExpired:
		happened = !r.Deadline.IsZero() && (!r.FinishedAt.Std().Before(r.Deadline.Std()) || last.FinishedAt == r.FinishedAt)
	case client.StateDead:
		happened = r.Attempts > 0 && !isAck(last.Outcome) && r.diedFor(last)
	case client.StateCancelled, client.StateDismissed:
		return // the audit trail has to say by whom
	default:
		c.fault(Unfinished, "%s is still %s", r, r.State)
		return
	}
	if !happened {
		c.figures.Lost++
		c.fault(Loss, "%s is %s, and nothing happened to make it so", r, r.State)
	}
}

// diedFor reports whether the last attempt was cause enough for the dead_reason. Attempts are counted in budget.
func (r *record) diedFor(last client.Attempt) bool {
	switch policy := r.queue.Retry; r.DeadReason {
	case "permanent":
		return last.Outcome == client.Outcome(client.Permanent)
	case "outcome_unknown":
		return r.queue.OnUnknown == "hold" && (last.MaybeSent || last.Outcome == leaseExpired)
	case "gave_up":
		return last.FinishedAt.Std().Add(policy.Max.Std()).After(r.givesUpAt(last.Attempt))
	}
	return r.DeadReason == "attempts_spent"
}

// lastTickMargin is how far a schedule may be behind when it is paused.
const lastTickMargin = 5 * time.Second

// ticks wants one event for each second from when a schedule was set until it was paused.
func (c *check) ticks() {
	events := map[string]int{} // by id, less the suffix that a tick gets if its id is taken
	for id := range c.byEvent {
		if _, ok := c.tick(id); ok {
			events[strings.Join(strings.Split(id, "@")[:2], "@")]++
		}
	}
	for name := range c.schedules {
		set, _ := find(c.actions, func(a action) bool { return a.target == name && a.verb == "set" && a.accepted })
		pause, _ := find(c.actions, func(a action) bool { return a.target == name && a.verb == "pause" })
		for at := set.answered.Truncate(time.Second).Add(time.Second); set.accepted && at.Before(pause.sent.Add(-lastTickMargin)); at = at.Add(time.Second) {
			if id := name + "@" + at.UTC().Format(time.RFC3339); events[id] == 0 {
				c.figures.Lost++
				c.fault(Loss, "the tick %s was not published", id)
			}
		}
	}
	for id, n := range events {
		if n > 1 {
			c.fault(Phantom, "the tick %s was published %d times", id, n)
		}
	}
}

// deaths wants a queue that subscribes to deaths to have an event for each. One that no worker has seen may be about any.
func (c *check) deaths() {
	q, subscribed := find(c.Queues, hearsOfDeaths)
	told, unseen := map[string]bool{}, 0
	for _, r := range c.records {
		if r.Queue != q.Name {
			continue
		} else if len(r.leases) == 0 {
			unseen++
		}
		for _, l := range r.leases {
			told[parse[client.Ended](l.Payload).DeliveryID] = true
		}
	}
	untold := count(c.records, func(r *record) bool { return r.State == client.StateDead && r.Queue != q.Name && !told[r.ID] })
	if subscribed && untold > unseen {
		c.fault(Loss, "%s was not told of %d deaths", q.Name, untold-unseen)
	}
}

// guarded wants an effect that was recorded as applied to stay so.
func (c *check) guarded() {
	applied := map[string]time.Time{}
	for _, g := range c.guards {
		since, known := applied[g.Key]
		switch {
		case g.accepted && g.Applied && !known:
			applied[g.Key] = g.answered
		case known && g.state != "" && g.state != client.EffectApplied && g.sent.After(since):
			c.fault(Loss, "the effect %s was applied, and later %s", g.Key, g.state)
		}
	}
}
