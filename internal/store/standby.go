package store

import (
	"context"
	"slices"
)

// groupStandbys bounds how long a publisher waits for claims that are not its own.
const groupStandbys = 8

// Standby is a write that waits for work. It joins a commit that adds due deliveries to its queue,
// behind the writes that add them. All that Write says holds for it.
type Standby struct{ request *request }

// NewStandby returns a write of fn that is yet to be offered, and what waits for its result once it has been taken.
func NewStandby[T any](s *Store, fn func(*Tx) (T, error)) (_ Standby, await func(context.Context) (T, error)) {
	c := &call[struct{}, T]{}
	r := &request{write: single(s, fn), call: c, done: make(chan struct{})}
	return Standby{r}, func(ctx context.Context) (none T, _ error) {
		if s.yield != nil {
			defer s.yield(ctx)()
		}
		if err := s.await(r); err != nil {
			return none, err
		}
		return c.out, nil
	}
}

// TakeStandbys sets where the standbys of a queue are offered. offers is called by the writers, and returns nil if there is no such place.
func (s *Store) TakeStandbys(offers func(queue string) <-chan Standby) { s.standbys.Store(&offers) }

// runStandbys puts those that it takes into the group, behind the requests that have run. Whatever
// becomes of the transaction, they are then answered or run again with the others.
func (s *Store) runStandbys(tx *Tx, g *group) error {
	offers, most := s.standbys.Load(), g.ran+groupStandbys
	if offers == nil {
		return nil
	}
	for _, queue := range tx.arrivals.queues() {
		// One that takes nothing speaks for the rest: the queue has been paused, say.
		for before := 0; g.ran < most && len(tx.arrivals[queue]) > 0 && len(tx.arrivals[queue]) != before; {
			before = len(tx.arrivals[queue])
			select {
			case standby := <-(*offers)(queue):
				g.requests = slices.Insert(g.requests, g.ran, standby.request)
				if err := g.runNext(tx); err != nil {
					return err
				}
			default:
			}
		}
	}
	return nil
}
