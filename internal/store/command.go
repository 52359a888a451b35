package store

import (
	"context"
	"errors"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// Command is a write that is made so often that it must share its statements with others: a publish, a claim or a settle.
// A writer takes a whole group of them through each step in turn. It loads what they name, lets them decide
// one after the other, and writes the net change.
//
// A group that loses a race is run again. So Plan must start afresh each time, and no step may have an effect outside the set.
type Command interface {
	// Keys names the rows that the request itself tells of.
	Keys(*Keys)
	// Plan sees those rows, and calls the set's Plan methods for all else that Decide needs.
	Plan(*WorkingSet)
	// Decide changes the set, which cannot reach the database. If it fails before any change, the others go on undisturbed.
	Decide(*WorkingSet) error
}

// Keys is what a group loads first. The queue of each delivery and of each subscriber comes along, and so does each queue's provider.
type Keys struct {
	Queues, Topics, Tenants []string
	// EventDigests are those of the events' ids.
	EventDigests []string
	// ReplaceKeys brings the live and dead deliveries that have one of them, in the queues that are named or subscribe.
	ReplaceKeys []string
	// Claims has, for queues among those, how many flows their claims may come to.
	Claims     map[string]int
	Deliveries []delivery.ID
	// Loaded is deliveries that the transaction holds already.
	Loaded []*Delivery
}

// ErrGroupFull is for a Decide that has changed nothing, because the commands before it have filled the group. It is run with the next.
var ErrGroupFull = errors.New("the group has no room")

// Kind says where in its group a command is decided.
type Kind int

// The kinds, in their order. If settles waited behind new work, leases would run out under load, and their
// repeats would add to it. Claims come last, and so find what their group has published.
const (
	Settling Kind = iota
	Publishing
	Claiming
	closure // a function that is given to Write
	kinds
)

// Size is about how much a command may write, by which groups are bounded.
type Size struct{ Rows, Bytes int }

// Do returns once the command has been decided and its changes are flushed to disk. ctx is as for Write.
func (s *Store) Do(ctx context.Context, kind Kind, size Size, c Command) error {
	return s.submit(ctx, &Request{command: c, kind: kind, size: size, done: make(chan struct{})})
}

// Write runs fn atomically, and returns its result once that is flushed to disk. It is for the writes that are too rare to need a Command.
//
// Other writes may run beside it. The deliveries that it loads are its own until it ends, the
// queues that it reads do not change under it, and a race for a new id makes the loser run again.
//
// Calls that arrive together share one commit, and so one flush. If fn fails,
// none of its changes are kept, and the others in its group do not suffer. For that
// fn may be run again: it must have no effect outside tx, and start afresh each time.
//
// ctx can only withdraw a call that has not begun. After that the caller is
// told the truth about the commit, even if it no longer wants to know.
func Write[T any](ctx context.Context, s *Store, fn func(*Tx) (T, error)) (none T, _ error) {
	var result T
	run := func(tx *Tx) (err error) {
		result, err = fn(tx)
		return err
	}
	if err := s.submit(ctx, &Request{closure: run, kind: closure, done: make(chan struct{})}); err != nil {
		return none, err
	}
	return result, nil
}

// Run takes one command through its steps as a part of another write.
func (tx *Tx) Run(c Command) error {
	r := &Request{command: c}
	if err := tx.runCommands(&group{requests: []*Request{r}}); err != nil {
		return err
	}
	return r.err
}

// runCommands is the write path. An error of its own leaves the transaction unfit to commit.
func (tx *Tx) runCommands(g *group) (err error) {
	set := newWorkingSet(tx)
	defer func() {
		if err != nil { // the counts and the news have the set's changes, even if no row has
			tx.changes += set.changes
		}
	}()

	keys := Keys{Claims: map[string]int{}}
	for _, r := range g.requests {
		r.command.Keys(&keys)
	}
	if err := tx.loadKeys(set, keys); err != nil {
		return err
	}
	for _, r := range g.requests {
		r.command.Plan(set)
	}
	g.admitWaiting(set)
	if err := tx.loadPlan(set); err != nil {
		return err
	}

	for _, r := range g.requests {
		before := set.changes
		if r.err = r.command.Decide(set); r.err != nil && set.changes > before {
			return r.err
		}
	}

	return tx.writeSet(set)
}

// Save writes deliveries as the rules left them. It is WorkingSet.Save for a function that is given to Write.
func (tx *Tx) Save(deliveries ...*Delivery) error {
	if len(deliveries) == 0 {
		return nil
	}
	return tx.Run(saving(deliveries))
}

type saving []*Delivery

func (s saving) Keys(k *Keys) { k.Loaded = append(k.Loaded, s...) }

func (s saving) Plan(set *WorkingSet) {
	for _, d := range s {
		if d.InLine() != d.saved.inLine {
			set.planLineOf(d)
		}
	}
}

func (s saving) Decide(set *WorkingSet) error {
	for _, d := range s {
		set.Save(d)
	}
	return nil
}
