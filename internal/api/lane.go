package api

import (
	"sync/atomic"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/refuse"
)

// lane bounds the requests of one sort that are under way. One more is refused at once: to queue it would take the memory that the bound saves.
type lane struct {
	name            string
	room            limit.Room
	requests, bytes atomic.Int64
}

type lanes struct{ publish, consume, settle, other lane }

func newLanes() *lanes {
	return &lanes{
		publish: lane{name: "publish", room: limit.Publishing}, consume: lane{name: "consume", room: limit.Consuming},
		settle: lane{name: "settle", room: limit.Settling}, other: lane{name: "other", room: limit.Operating},
	}
}

func (l *lanes) of(path string, scope client.Scope) *lane {
	switch {
	case scope == client.ScopePublish:
		return &l.publish
	case path == "/v1/queue/consume":
		return &l.consume
	case scope == client.ScopeWork:
		return &l.settle
	}
	return &l.other
}

// place is one request's share of a lane. It implements dispatch.Room.
type place struct {
	lane  *lane
	bytes int
}

// small is what any request may take, so that those which are large or slow keep no ordinary one out.
const small = 16 << 10

// enter must be followed by leave, even if it refuses.
func (l *lane) enter() (*place, error) {
	p := &place{lane: l}
	if l.requests.Add(1) > int64(l.room.Requests) {
		return p, l.refusal()
	}
	return p, nil
}

func (l *lane) refusal() error {
	return refuse.With(client.CodeOverloaded, "this node has no room for more requests of this sort, and has not acted on this one; try again")
}

// Check refuses once others have used up the lane. So a request of any size gets its turn, and goes over by no more than that.
func (p *place) Check() error { return p.unlessOthersHave(p.lane.room.Bytes) }

func (p *place) unlessOthersHave(bytes int) error {
	if int(p.lane.bytes.Load())-p.bytes >= bytes {
		return p.lane.refusal()
	}
	return nil
}

// Take counts more memory as the request's.
func (p *place) Take(bytes int) {
	p.bytes += bytes
	p.lane.bytes.Add(int64(bytes))
}

// grow is Take, unless that is refused. Half of the lane is for those that have begun: if newcomers
// could take all of it, every large request would be refused halfway, and none get through.
func (p *place) grow(bytes int) error {
	newcomer := p.bytes <= small
	switch p.Take(bytes); {
	case p.bytes <= small:
		return nil
	case newcomer:
		return p.unlessOthersHave(p.lane.room.Bytes / 2)
	}
	return p.Check()
}

// keepOnly is for when all else that the request took has become garbage.
func (p *place) keepOnly(bytes int) { p.Take(bytes - p.bytes) }

func (p *place) leave() {
	p.keepOnly(0)
	p.lane.requests.Add(-1)
}
