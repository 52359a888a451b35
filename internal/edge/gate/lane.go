package gate

import (
	"sync/atomic"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
)

// lane bounds the requests of one sort that are under way. One more is refused at once: to queue it would take the memory that the bound saves.
type lane struct {
	most     int
	requests atomic.Int64
	// spare is for ordinary requests while main is taken, as it can be by a few that are large and slow.
	main, spare pool
}

// pool is memory for bodies and answers.
type pool struct {
	size int
	used atomic.Int64
}

// Lane names a sort of request.
type Lane string

// The lanes.
const (
	Publish Lane = "publish"
	Consume Lane = "consume"
	Settle  Lane = "settle"
	Result  Lane = "result"
	Other   Lane = "other"
)

func newLanes() map[Lane]*lane {
	lanes := map[Lane]*lane{}
	for name, room := range map[Lane]limit.Room{
		Publish: limit.Publishing, Consume: limit.Consuming, Settle: limit.Settling, Result: limit.Awaiting, Other: limit.Operating,
	} {
		lanes[name] = &lane{most: room.Requests, main: pool{size: room.Bytes}, spare: pool{size: room.Bytes / 4}}
	}
	return lanes
}

// The sizes of requests and answers.
const (
	small    = 16 << 10                                             // needs no room
	ordinary = limit.Wrapped + limit.HeaderBytes + limit.Attributes // holds any one delivery
)

var errNoRoom = refuse.With(client.CodeOverloaded, "this node has no room for more requests of this sort, and has not acted on this one; try again")

// Place is one request's share of a lane. It implements dispatch.Room.
//
// What it may take depends only on what others have. So a request of any size gets its turn, and goes over by no more than that.
type Place struct {
	lane  *lane
	pool  *pool
	bytes int
}

// enter must be followed by leave, even if it refuses.
func (l *lane) enter() (*Place, error) {
	p := &Place{lane: l, pool: &l.main}
	if l.requests.Add(1) > int64(l.most) {
		return p, errNoRoom
	}
	return p, nil
}

func (p *Place) leave() {
	p.KeepOnly(0)
	p.lane.requests.Add(-1)
}

// Take counts more memory as the request's.
func (p *Place) Take(bytes int) {
	p.bytes += bytes
	p.pool.used.Add(int64(bytes))
}

// KeepOnly is for when all else that the request took has become garbage.
func (p *Place) KeepOnly(bytes int) { p.Take(bytes - p.bytes) }

// moveTo reports whether others have less than a share of that pool.
func (p *Place) moveTo(to *pool, share float64) bool {
	if to != p.pool {
		p.pool.used.Add(-int64(p.bytes))
		to.used.Add(int64(p.bytes))
		p.pool = to
	}
	return float64(int(to.used.Load())-p.bytes) < share*float64(to.size)
}

// Allowance returns how many bytes an answer may have.
func (p *Place) Allowance() (int, error) {
	switch {
	case p.moveTo(&p.lane.main, 1):
		return limit.Claim, nil
	case p.moveTo(&p.lane.spare, 1):
		return ordinary, nil
	}
	return 0, errNoRoom
}

// Grow is Take, unless that is refused. toCome is the most that will follow.
//
// Half of a pool is for those that have begun: if newcomers could take all of it,
// every large request would be refused halfway, and none get through.
func (p *Place) Grow(bytes, toCome int) error {
	begun := p.bytes > small
	switch p.Take(bytes); {
	case p.bytes <= small:
	case begun && p.moveTo(p.pool, 1):
	case !begun && p.moveTo(&p.lane.main, 0.5):
	case p.bytes+toCome <= ordinary && p.moveTo(&p.lane.spare, 0.5):
	default:
		return errNoRoom
	}
	return nil
}
