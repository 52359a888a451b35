package publish

import (
	"cmp"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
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

// line is an order key, or else a replace key, or else a debounce key.
type line struct{ order, replace, debounce string }

func (d *draft) line() line {
	switch {
	case d.OrderKey != "":
		return line{order: d.OrderKey}
	case d.ReplaceKey == "" && d.Debounce != nil:
		return line{debounce: d.Debounce.Key}
	}
	return line{replace: d.ReplaceKey}
}

func (t turnedAway) note(d *draft, refusal error) {
	if client.CodeOf(refusal) == client.CodeOverloaded && d.line() != (line{}) {
		t[d.line()] = refusal
	}
}

func (a *accept) planBacklogs(queues []string) {
	for i := 0; i < len(queues) && a.whenFull != takeIt; i++ {
		if q, err := a.queues.Queue(queues[i]); err == nil && q.MaxBacklog > 0 {
			a.set.PlanBacklog(q.Name)
		}
	}
}

// checkWhole comes before any change, and refuses all drafts or none: while the disk is nearly full, and for refuseAll.
func (a *accept) checkWhole() error {
	diskErr := a.set.CheckDisk()
	if diskErr == nil && a.whenFull != refuseAll {
		return nil
	}
	for i := range a.planned {
		d := &a.drafts[i]
		if d.refusal != nil || d.own != nil || a.set.Event(d.ID) != nil {
			continue
		}
		if queues, err := a.subscribers(d); err != nil {
			continue
		} else if diskErr != nil {
			return diskErr
		} else if err := a.firstFull(d, queues); err != nil {
			return err
		}
	}
	return nil
}

// checkBacklogs refuses an event if any of its queues is full, since it goes to all or to none.
func (a *accept) checkBacklogs(d *draft, queues []string) error {
	if a.whenFull != refuseIt {
		return nil
	}
	return cmp.Or(a.turnedAway[d.line()], a.firstFull(d, queues))
}

func (a *accept) firstFull(d *draft, queues []string) error {
	for _, name := range queues {
		q, err := a.queues.Queue(name)
		if err != nil {
			return err
		} else if !q.Overflows() && a.lacksRoom(d, q) {
			return refuse.With(client.CodeOverloaded, "queue %s has reached its max_backlog of %d; try again when its workers have caught up", q.Name, q.MaxBacklog)
		}
	}
	return nil
}

func (a *accept) lacksRoom(d *draft, q *catalog.Queue) bool {
	isFull := a.whenFull != takeIt && q.MaxBacklog > 0 && a.set.Backlog(q.Name) >= q.MaxBacklog
	return isFull && !d.overfill && !a.makesRoom(d, q.Name)
}
