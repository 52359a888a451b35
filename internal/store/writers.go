package store

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

// A group takes no more requests of a kind once they reach any of these, so that its first is not kept waiting.
const (
	groupRequests = 128
	groupRows     = 4096
	groupBytes    = 16 << 20
)

// manySettles take far longer than a commit, and so get their own. The workers' next polls arrive meanwhile,
// and share a group with the publishes. Work that is leased as it is published is written once, and not twice.
const manySettles = 128

// Request is a command or a closure on its way to a commit.
type Request struct {
	command Command
	closure func(*Tx) error
	kind    Kind
	size    Size
	err     error
	done    chan struct{}
}

func (s *Store) submit(ctx context.Context, r *Request) error {
	if s.yield != nil {
		defer s.yield(ctx)()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s.intake[r.kind] <- r:
	case <-ctx.Done():
		return ctx.Err()
	case <-s.closing:
		return dialect.ErrClosed
	}
	return s.await(r)
}

func (s *Store) await(r *Request) error {
	<-r.done
	return s.vet(r.err)
}

// Small groups that run side by side cost the database more than one with all of their requests. So writers take turns.
// A turn ends when its last group has only the commit left, or has run for so long that it may be waiting for a lock.
const (
	shortestTurn = 4 * time.Millisecond
	turnPerRow   = 40 * time.Microsecond
	longestTurn  = 50 * time.Millisecond
)

type turn struct {
	end     func()
	overdue *time.Timer
}

func (t turn) allowFor(commands []*Request) {
	t.overdue.Reset(min(shortestTurn+time.Duration(rowsOf(commands))*turnPerRow, longestTurn))
}

// runWriter never waits for a group to form: whoever arrives while one runs is in the next.
func (s *Store) runWriter() {
	for {
		s.turn <- struct{}{}
		t := turn{end: sync.OnceFunc(func() { <-s.turn })}
		first := s.awaitRequest()
		if first == nil {
			t.end()
			return
		}
		t.overdue = time.AfterFunc(shortestTurn, t.end)
		s.runGroups(first, t)
		t.overdue.Stop()
		t.end()
	}
}

// runGroups goes on until it has answered all that it has taken in.
// Groups of commands and of closures alternate. They share no transaction, since a closure takes its locks in any order.
func (s *Store) runGroups(first *Request, t turn) {
	var next [kinds][]*Request
	take := func(kind Kind) (requests []*Request) {
		requests, next[kind] = s.gather(kind, next[kind]), nil
		return requests
	}
	commit := func(g *group) {
		for _, r := range s.commit(g) {
			next[r.kind] = append(next[r.kind], r)
		}
	}
	next[first.kind] = []*Request{first}
	for slices.ContainsFunc(next[:], func(left []*Request) bool { return len(left) > 0 }) {
		settles := take(Settling)
		if rowsOf(settles) >= manySettles {
			t.allowFor(settles)
			commit(&group{requests: settles, decided: func() {}}) // the turn goes on
			settles = take(Settling)                              // no claim may pass a nack that came before it
		}
		commands := slices.Concat(settles, take(Publishing), take(Claiming))
		t.allowFor(commands)
		commit(&group{requests: commands, waiting: *s.waiting.Load(), decided: t.end})
		commit(&group{requests: take(closure), decided: t.end})
	}
}

// rowsOf leaves claims out, since most find less than they ask for.
func rowsOf(commands []*Request) (rows int) {
	for _, r := range commands {
		if r.kind != Claiming {
			rows += r.size.Rows
		}
	}
	return rows
}

// awaitRequest returns nil if the store is closing.
func (s *Store) awaitRequest() (r *Request) {
	select {
	case r = <-s.intake[Settling]:
	case r = <-s.intake[Publishing]:
	case r = <-s.intake[Claiming]:
	case r = <-s.intake[closure]:
	case <-s.closing:
	}
	return r
}

// gather adds those that are waiting to some requests. It comes before the transaction, which reads the
// clock as it begins. A request that came later could find that what it has just published is not yet due.
func (s *Store) gather(kind Kind, requests []*Request) []*Request {
	var size Size
	for n := 0; n < len(requests) || n < groupRequests && size.Rows < groupRows && size.Bytes < groupBytes; n++ {
		if n == len(requests) {
			select {
			case r := <-s.intake[kind]:
				requests = append(requests, r)
			default:
				return requests
			}
		}
		size.Rows, size.Bytes = size.Rows+requests[n].size.Rows, size.Bytes+requests[n].size.Bytes
	}
	return requests
}
