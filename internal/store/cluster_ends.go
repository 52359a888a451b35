package store

import (
	"context"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Nodes tell each other of ends only while one has asked, so that work whose result nobody waits for costs no notice.
const (
	askForEndsEvery = 10 * time.Second
	endsAreTold     = askForEndsEvery + limit.Wait
)

func (c *cluster) askForEnds() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.askedAt) >= askForEndsEvery {
		c.askedAt, c.flags.TellEnds = time.Now(), true
		c.outgoing.Ring()
	}
}

func (c *cluster) hearOfEnds(n notice) {
	if n.Ended {
		c.lookForEnds.Ring()
	}
	if n.TellEnds {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.heardAskAt, c.flags.Ended = time.Now(), true // one may have ended while the request was on its way
		c.outgoing.Ring()
	}
}

// findEnds looks at all watched deliveries in one query. After a failure the next survey has it look again.
func (c *cluster) findEnds(ctx context.Context) {
	for ; ctx.Err() == nil; wake.Rest(ctx, noticeRest) {
		select {
		case <-c.lookForEnds:
		case <-ctx.Done():
			return
		}
		watched := c.ends.watched()
		if len(watched) == 0 {
			continue
		}
		if ended, err := read(ctx, c.db, dialect.ReadingBriefly, func(v *View) ([]delivery.ID, error) { return v.notLive(watched) }); err == nil {
			c.announce(News{Ended: ended})
		}
	}
}

func (v *View) notLive(ids []delivery.ID) ([]delivery.ID, error) {
	live, err := collect(v, `SELECT id FROM live WHERE id `+v.conn.OneOf("$1")+` ORDER BY id`, []any{numbers(ids)}, dialect.Only[int64])
	return slices.DeleteFunc(ids, func(id delivery.ID) bool {
		_, isLive := slices.BinarySearch(live, int64(id))
		return isLive
	}), err
}
