package publish

import (
	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
)

// whenFull is what becomes of an event for a queue that has reached its max_backlog.
type whenFull int

const (
	refuseIt whenFull = iota
	// refuseAll is for a source, which can only take a batch or leave it. One that finds any room is taken whole.
	refuseAll
	// takeIt is for the server's own events, which nobody would send again.
	takeIt
)

// turnedAway has the refusals of a batch for lack of room, by line. Those events will be
// sent again, so a later one of the same line is refused too, or it would overtake them.
type turnedAway map[line]error

// line is an order key, or else a debounce key.
type line struct{ order, debounce string }

func (d *draft) line() line {
	if d.OrderKey == "" && d.Debounce != nil {
		return line{debounce: d.Debounce.Key}
	}
	return line{order: d.OrderKey}
}

func (t turnedAway) note(d *draft, refusal error) {
	if client.CodeOf(refusal) == client.CodeOverloaded && d.line() != (line{}) {
		t[d.line()] = refusal
	}
}

// makeRoom refuses an event if any of its queues is full, since it goes to all or to none.
func (in *intake) makeRoom(d *draft, queues []string) error {
	if in.whenFull == takeIt || d.overfill {
		return nil
	}
	if refusal := in.turnedAway[d.line()]; refusal != nil {
		return refusal
	}
	for _, name := range queues {
		if err := in.checkBacklog(name); err != nil {
			return err
		}
	}
	for _, name := range queues {
		if _, limited := in.backlogs[name]; limited && in.whenFull == refuseIt {
			in.backlogs[name]++
		}
	}
	return nil
}

func (in *intake) checkBacklog(name string) error {
	q, err := in.queues.Queue(name)
	if err != nil || q.MaxBacklog == 0 {
		return err
	}
	live, known := in.backlogs[name]
	if !known {
		if live, err = in.tx.Live(name); err != nil {
			return err
		}
		in.backlogs[name] = live
	}
	if live >= q.MaxBacklog {
		return refuse.With(client.CodeOverloaded, "queue %s has reached its max_backlog of %d; try again when its workers have caught up", name, q.MaxBacklog)
	}
	return nil
}
