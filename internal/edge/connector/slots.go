package connector

import (
	"cmp"
	"time"

	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/rules/fair"
)

// Once half of a node's slots are taken, a provider has firstSlots, and any more only within its window.
// So hundreds may hang, or begin to, and still leave room for one that does not.
const firstSlots = 2

// slots shares the server's limit.AllPushes among providers, and each one's own among its queues.
type slots struct {
	inFlight int
	starved  []*provider // those that found no slot at all, and have no push whose end would wake them
}

// provider is the push queues that name it.
type provider struct {
	name     string
	queues   int
	most     int // its max_in_flight as of its last claim, or 0
	inFlight int
	bytes    int // of its pushes in flight, and what its claim may add
	tenants  fair.Tenants
	ends     int               // of its pushes, so far
	window   fair.Window       // see firstSlots
	turns    fair.Ring[*queue] // those with due work, in the order that they are served
	claiming bool              // a goroutine is serving turns
	crowded  []*queue
	starved  bool // it is in slots.starved
}

// queue is one push queue. While it is idle, this and an unset alarm are all that it costs.
type queue struct {
	name     string
	provider *provider
	alarm    *wake.Alarm
	inFlight int
	needs    int  // bytes, while it is in memory.waiting
	crowded  bool // a tenant of it waits for one of the provider's pushes to end
}

func (p *provider) size() int { return cmp.Or(p.most, limit.Pushes) }

func (p *provider) free() int { return p.size() - p.inFlight }

func (p *provider) slotsFor(q *queue) int {
	free := p.free()
	switch {
	case p.queues > 1:
		return min(fair.AmongQueues.More(free, q.inFlight), limit.Batch)
	case p.most > 0:
		free++ // a claim keeps to a set limit by itself, and one that is held back hears when that is raised
	}
	return min(free, limit.Batch)
}

// slotsFor returns how many of the node's slots a provider may add to those that it has.
func (s *slots) slotsFor(p *provider) int {
	sharing, free := fair.AmongProviders, limit.AllPushes-s.inFlight
	if p.most > limit.Pushes {
		sharing = fair.ByHalves
	}
	plenty := max(free-limit.AllPushes/2, max(firstSlots, p.window.Size(time.Now()))-p.inFlight)
	return min(sharing.More(free, p.inFlight), plenty)
}

// take gives slots to the first of p's queues that has its turn and may have some.
func (s *slots) take(p *provider) (q *queue, n int) {
	q, found := p.turns.FirstThat(func(q *queue) bool { return p.slotsFor(q) > 0 })
	if !found {
		return nil, 0
	}
	n = min(p.slotsFor(q), s.slotsFor(p))
	if n <= 0 {
		if p.inFlight == 0 && !p.starved {
			p.starved, s.starved = true, append(s.starved, p)
		}
		return nil, 0
	}
	p.turns.Leave(q)
	s.occupy(q, n)
	return q, n
}

// call is a push as its provider and its tenant count it.
type call struct {
	ofProvider fair.Call
	ofTenant   fair.TenantCall
}

// begin counts the pushes of a claim that had so many slots.
func (p *provider) begin(pushes []dispatch.Push, slots int) []call {
	now, tenants, calls := time.Now(), make([]string, len(pushes)), make([]call, len(pushes))
	for i := range pushes {
		tenants[i] = pushes[i].Tenant
	}
	for i, ofTenant := range p.tenants.Begin(tenants, now) {
		calls[i] = call{fair.Call{Began: now, Among: p.inFlight - slots + len(pushes)}, ofTenant}
	}
	return calls
}

// end gives the queues their turns again that were waiting for a push to end.
func (p *provider) end(c call, answered bool) {
	now := time.Now()
	if answered {
		p.window.Answered(c.ofProvider, now)
	}
	p.tenants.End(c.ofTenant, answered, now)
	p.ends++
	for _, q := range p.crowded {
		q.crowded = false
		p.turns.Join(q)
	}
	p.crowded = nil
}

// awaitEnd is for a queue with a tenant that had its share of the slots, when so many pushes had ended.
func (p *provider) awaitEnd(q *queue, ends int) {
	if ends != p.ends {
		p.turns.Join(q)
	} else if !q.crowded {
		q.crowded, p.crowded = true, append(p.crowded, q)
	}
}

// occupy changes the slots that q holds by n.
func (s *slots) occupy(q *queue, n int) {
	q.inFlight += n
	q.provider.inFlight += n
	s.inFlight += n
}

// nextStarved returns the provider that has waited longest, if there is a slot for it.
func (s *slots) nextStarved() (p *provider) {
	if len(s.starved) > 0 && s.inFlight < limit.AllPushes {
		p, s.starved = s.starved[0], s.starved[1:]
		p.starved = false
	}
	return p
}

// claimSlots is the dispatch.Slots of a claim for which its queue holds so many.
type claimSlots struct {
	runner *Runner
	queue  *queue
	holds  int
}

func (c claimSlots) Holders() int {
	c.runner.mu.Lock()
	defer c.runner.mu.Unlock()
	return c.queue.provider.tenants.Holders()
}

func (c claimSlots) Share(d fair.Demand, inAll, mostFree int) fair.Share {
	c.runner.mu.Lock()
	defer c.runner.mu.Unlock()
	p := c.queue.provider
	free, forSiblings := p.free()+c.holds, 0
	if p.queues > 1 {
		forSiblings = free - max(fair.AmongQueues.More(free, c.queue.inFlight-c.holds), 0)
	}
	return p.tenants.Share(d, p.size()-forSiblings, min(free-forSiblings-inAll, mostFree), time.Now())
}
