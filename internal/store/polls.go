package store

import (
	"cmp"
	"slices"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Poll is a claim with a request id. Where nodes share a store, the long poll that is waiting under an id
// has a row, so that a repeat can end it from any node. A lone node knows its polls, and has no such table.
type Poll struct {
	Queue, RequestID string
	Token            int64 // tells it from other polls with its id
}

// name is that of its row, and of the lock that has the claims with one request id run one after the other.
func (p Poll) name() string { return p.Queue + "/" + p.RequestID }

// polls is the part of a working set that has request ids, by name.
type polls map[string]*pollState

type pollState struct {
	Poll
	held            []*Work
	crowded         bool
	stored, waiting int64 // the token of the poll that waits, or 0
}

// PlanPoll must come before the other calls about a poll.
func (s *WorkingSet) PlanPoll(p Poll) { s.polls[p.name()] = &pollState{Poll: p} }

// Held returns the work whose running leases were granted under the poll's id, to be shown and not saved.
// It fails with ErrGroupFull if other claims have used up the group's bytes.
func (s *WorkingSet) Held(p Poll) ([]*Work, error) {
	state := s.polls[p.name()]
	if state.crowded {
		return nil, ErrGroupFull
	}
	state.held = slices.DeleteFunc(state.held, func(w *Work) bool { return w.RequestID != p.RequestID || w.Damage() != "" })
	return state.held, nil
}

// Hold notes a lease that has just been granted under the poll's id, for a copy of the call in the same group.
func (s *WorkingSet) Hold(p Poll, w *Work) {
	state := s.polls[p.name()]
	state.held = append(state.held, w)
}

// BeginPoll makes p the one that is waiting under its id.
func (s *WorkingSet) BeginPoll(p Poll) { s.polls[p.name()].waiting = p.Token }

// EndPolls ends whichever poll is waiting under the id of p.
func (s *WorkingSet) EndPolls(p Poll) { s.polls[p.name()].waiting = 0 }

// PollEnded reports whether p, which has begun, is no longer the one that is waiting under its id.
func (s *WorkingSet) PollEnded(p Poll) bool { return s.shared && s.polls[p.name()].waiting != p.Token }

const isHeld = `WHERE queue = $1 AND ` + isUnclaimable + ` AND request_id = $2 AND lease_until > $3 ORDER BY d.id`

func (l *loader) loadPolls() {
	names := sortedKeys(l.set.polls)
	if len(names) > 0 && l.shared {
		l.do(func() error { return l.lock(prefixed("request/", names)...) })
		l.query(`SELECT request, poll FROM polls WHERE request = ANY($1)`, []any{names}, func(scan dialect.Scanner) error {
			var name string
			var token int64
			scan(&name, &token)
			l.set.polls[name].stored, l.set.polls[name].waiting = token, token
			return nil
		})
	}
	for _, name := range names {
		l.loadHeld(l.set.polls[name])
	}
}

func (l *loader) loadHeld(state *pollState) {
	bytes := 0
	l.query(l.selectWork(isHeld), []any{state.Queue, state.RequestID, l.Now}, l.eachWork(func(w *Work) bool {
		bytes += w.Size
		if bytes > limit.Claim { // no answer has more
			return false
		} else if !l.set.keep(w) {
			state.crowded = true
			return false
		}
		w.Delivery = cmp.Or(l.set.deliveries[w.ID], w.Delivery) // the group may settle it
		state.held = append(state.held, w)
		return true
	}))
}

var intoPolls = dialect.Into("polls", "request, poll, ends_at").OnConflict("request", replacing("poll, ends_at"))

// writePolls also clears away a few rows of polls whose wait is long over, which nothing else does.
func (tx *Tx) writePolls(s *WorkingSet) (err error) {
	if !tx.shared {
		return nil
	}
	var begun [][]any
	var ended []string
	for name, state := range s.polls {
		if state.waiting != state.stored && state.waiting == 0 {
			ended = append(ended, name)
		} else if state.waiting != state.stored {
			begun = append(begun, []any{name, state.waiting, s.Now.Add(2 * limit.Wait)})
		}
	}
	if len(ended) > 0 {
		err = tx.exec(`DELETE FROM polls WHERE request = ANY($1)`, ended)
	}
	if len(begun) == 0 {
		return err
	}
	const over = `SELECT request FROM polls WHERE ends_at < $1 ORDER BY ends_at LIMIT $2 FOR UPDATE SKIP LOCKED`
	return cmp.Or(err, tx.insert(intoPolls, begun...), tx.exec(`DELETE FROM polls WHERE request = ANY(ARRAY(`+over+`))`, s.Now, 8*len(begun)))
}
