package store

import (
	"context"
	"time"
)

// groupWaiting bounds how long a publisher waits for claims that are not its own.
const groupWaiting = 8

// WaitingClaims returns where the long polls of a queue offer their next claims, or nil. The writers call it.
// A group that publishes due work takes some of those, and so a delivery is often written only once, with its lease.
type WaitingClaims func(queue string) <-chan *Request

// TakeWaitingClaims sets where claims are offered.
func (s *Store) TakeWaitingClaims(offers WaitingClaims) { s.waiting.Store(&offers) }

// NewWaitingClaim returns a request to offer. Its command must need no other Keys than its queue.
func NewWaitingClaim(size Size, c Command) *Request {
	return &Request{command: c, kind: Claiming, size: size, done: make(chan struct{})}
}

// Await is Do for a waiting claim that a writer has taken.
func (s *Store) Await(ctx context.Context, r *Request) error {
	if s.yield != nil {
		defer s.yield(ctx)()
	}
	return s.await(r)
}

// admitWaiting adds claims for the new work that no claim of the group asks for. Whatever
// becomes of the transaction, they are then answered or run again with the others.
func (g *group) admitWaiting(set *WorkingSet) {
	if g.waiting == nil {
		return
	}
	most := len(g.requests) + groupWaiting
	for _, queue := range sortedKeys(set.arriving) {
		// If one asks for nothing, as when the queue is paused, so would the others.
		for asked := -1; len(g.requests) < most && asked < set.asked(queue) && set.asked(queue) < set.arriving[queue]; {
			asked = set.asked(queue)
			select {
			case r := <-g.waiting(queue):
				g.requests = append(g.requests, r)
				r.command.Plan(set)
			default:
			}
		}
	}
}

// FirstDueAt returns when a claim could first take work for a provider, or for one tenant of it, as far as that work goes. It is zero for never.
func (v *View) FirstDueAt(provider, tenant string) (due time.Time, err error) {
	const queues = `SELECT name FROM queues WHERE provider = $1 AND NOT paused`
	if tenant == "" {
		_, err = v.one(`SELECT min((SELECT due_at FROM live WHERE queue = name AND `+isClaimable+` ORDER BY due_at LIMIT 1)) FROM (`+queues+`) AS q`, []any{provider}, &due)
	} else {
		_, err = v.one(`SELECT min(due_at) FROM live WHERE tenant = $2 AND tenant <> '' AND `+isClaimable+` AND queue `+v.conn.AmongRows(queues), []any{provider, tenant}, &due)
	}
	return due, err
}
