package dispatch

import (
	"errors"
	"sync"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/store"
)

// A proxy may keep a poll open after its worker has given up on it. That poll would take the next delivery, and nobody would
// work on it. So a call with a request id ends any earlier poll with that id: at once on this node, and at its next claim on another.

var errRepeated = errors.New("a later call has had the request id of this poll")

// calls knows those with a request id that are under way on this node.
type calls struct {
	mu     sync.Mutex
	latest map[callKey]*call
}

type callKey struct{ queue, id string }

// call is one of consume. Only its own goroutine changes it, and never during a claim.
type call struct {
	store.Poll
	repeated chan struct{} // closed once a later call on this node has its id
	mayWait  bool
	waiting  bool // its first claim has found nothing
}

// begin ends the earlier call with the same id, if there is one. It must be followed by end.
func (cs *calls) begin(asked client.ConsumeRequest) (c *call, end func()) {
	c = &call{Poll: store.Poll{Queue: asked.Queue, RequestID: asked.RequestID}, mayWait: asked.Wait > 0 && !asked.HeldOnly}
	if asked.RequestID == "" {
		return c, func() {}
	}
	c.Token, c.repeated = random.Int64(), make(chan struct{})
	key := callKey{asked.Queue, asked.RequestID}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if earlier := cs.latest[key]; earlier != nil {
		close(earlier.repeated)
	}
	cs.latest[key] = c
	return c, func() {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		if cs.latest[key] == c {
			delete(cs.latest, key)
		}
	}
}

// check comes before a claim, in its Decide. A first claim always goes ahead, so that two copies of one call get the same answer.
func (c *call) check(set *store.WorkingSet) error {
	if !c.waiting || c.RequestID == "" {
		return nil
	}
	select {
	case <-c.repeated:
		return errRepeated
	default:
	}
	if set.PollEnded(c.Poll) {
		return errRepeated
	}
	return nil
}

// record comes after a claim, in its Decide, and tells the other nodes whether this is now the poll that waits under its id.
func (c *call) record(set *store.WorkingSet, leases int) {
	switch {
	case c.RequestID == "":
	case leases > 0 || !c.mayWait:
		set.EndPolls(c.Poll)
	case !c.waiting:
		set.BeginPoll(c.Poll)
	}
}
