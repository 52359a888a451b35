package connector

import (
	"slices"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/fair"
)

// memory shares limit.PushBytes among providers. Each may take half of what it would leave free, so those
// that hang on large payloads always leave room for the small ones of another.
type memory struct {
	used    int
	waiting []*queue // whose next delivery did not fit, in the order that they found that out
}

// allowance is how much more p may have in flight.
func (m *memory) allowance(p *provider) int {
	return min(fair.ByHalves.More(limit.PushBytes-m.used, p.bytes), limit.Claim)
}

// occupy changes the bytes that p holds by n.
func (m *memory) occupy(p *provider, n int) {
	m.used += n
	p.bytes += n
}

// await notes that q needs so many bytes for its next push.
func (m *memory) await(q *queue, bytes int) {
	if q.needs == 0 {
		m.waiting = append(m.waiting, q)
	}
	q.needs = bytes
}

// nextFitting returns the queue that has waited longest of those whose next push fits now, or nil.
func (m *memory) nextFitting() *queue {
	i := slices.IndexFunc(m.waiting, func(q *queue) bool { return q.needs <= m.allowance(q.provider) })
	if i < 0 {
		return nil
	}
	q := m.waiting[i]
	q.needs, m.waiting = 0, slices.Delete(m.waiting, i, i+1)
	return q
}

// claimRoom is the dispatch.Room of one claim. What it takes stands in for the claim's pushes until those are known.
type claimRoom struct {
	runner   *Runner
	provider *provider
	taken    int
}

func (c *claimRoom) Allowance() (int, error) {
	c.Take(-c.taken) // a claim that is run again starts afresh
	c.runner.mu.Lock()
	defer c.runner.mu.Unlock()
	return c.runner.memory.allowance(c.provider), nil
}

func (c *claimRoom) Take(bytes int) {
	c.runner.mu.Lock()
	defer c.runner.mu.Unlock()
	c.taken += bytes
	c.runner.memory.occupy(c.provider, bytes)
}
