package server

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

// connections bounds how many are open. Past the bound it closes the one that has gone longest without
// a whole request head, so that those who connect and say nothing cannot keep a worker out.
type connections struct {
	most int

	mu      sync.Mutex
	open    map[net.Conn]*list.Element // nil for one that is being served
	waiting list.List
}

func newConnections(most int) *connections {
	return &connections{most: most, open: map[net.Conn]*list.Element{}}
}

// track is an http.Server's ConnState.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	if victim := c.move(conn, state); victim != nil {
		go victim.Close() // with TLS that is a write, which may block
	}
}

func (c *connections) move(conn net.Conn, state http.ConnState) (victim net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.open[conn]; !known && state != http.StateNew {
		return nil
	}
	c.forget(conn)
	switch state {
	case http.StateNew, http.StateIdle:
		c.open[conn] = c.waiting.PushBack(conn)
	case http.StateActive:
		c.open[conn] = nil
	}
	if len(c.open) > c.most { // only a new one takes it past, and that is waiting
		victim = c.waiting.Front().Value.(net.Conn)
		c.forget(victim)
	}
	return victim
}

func (c *connections) forget(conn net.Conn) {
	if place := c.open[conn]; place != nil {
		c.waiting.Remove(place)
	}
	delete(c.open, conn)
}
