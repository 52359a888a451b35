package sqlite

import (
	"context"

	"github.com/reknock/reknock/internal/store/dialect"
)

// pool has connections of one sort.
type pool struct {
	idle chan *conn
	// front is held by the one call that waits for idle. So takeAll need not queue behind all of them, once for each connection.
	front  chan struct{}
	opened int
}

func newPool(size int) pool { return pool{idle: make(chan *conn, size), front: make(chan struct{}, 1)} }

func (p *pool) take(ctx context.Context, closed <-chan struct{}) (*conn, error) {
	select {
	case p.front <- struct{}{}:
		defer func() { <-p.front }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case c := <-p.idle:
		return c, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-closed:
		return nil, dialect.ErrClosed
	}
}

func (p *pool) add(c *conn) {
	p.opened++
	p.idle <- c
}

// takeAll waits until it has all connections.
func (p *pool) takeAll() (taken []*conn) {
	for range p.opened {
		taken = append(taken, <-p.idle)
	}
	return taken
}
