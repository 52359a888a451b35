package server

import (
	"net"
	"net/http"
	"testing"
)

func TestOneConnectionTooManyCostsTheLongestSilent(t *testing.T) {
	conns := map[string]net.Conn{"": nil}
	c := newConnections(3)
	for i, step := range []struct {
		conn   string
		state  http.ConnState
		victim string
	}{
		{"worker", http.StateNew, ""},
		{"a", http.StateNew, ""},
		{"b", http.StateNew, ""},
		{"worker", http.StateActive, ""},
		{"c", http.StateNew, "a"},
		{"a", http.StateActive, ""}, // it had just spoken
		{"worker", http.StateIdle, ""},
		{"d", http.StateNew, "b"},
		{"c", http.StateClosed, ""},
		{"e", http.StateNew, ""},
		{"worker", http.StateActive, ""},
		{"d", http.StateActive, ""},
		{"e", http.StateActive, ""},
		{"f", http.StateNew, "f"},
	} {
		if conns[step.conn] == nil {
			conns[step.conn], _ = net.Pipe()
		}
		if c.move(conns[step.conn], step.state) != conns[step.victim] {
			t.Errorf("step %d should have closed %q", i, step.victim)
		}
	}
}
