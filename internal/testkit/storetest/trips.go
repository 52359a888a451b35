package storetest

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
)

// CountTrips returns another way to a PostgreSQL, and what tells the round trips of the last transaction that has ended on that.
func CountTrips(tb testing.TB, location string) (counted string, last func() int) {
	tb.Helper()
	u, err := url.Parse(location)
	if err != nil {
		tb.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { listener.Close() })
	var trips atomic.Int64
	go func(address string) {
		for node, err := listener.Accept(); err == nil; node, err = listener.Accept() {
			go relay(node, address, &trips)
		}
	}(u.Host)
	u.Host = listener.Addr().String()
	return u.String(), func() int { return int(trips.Load()) }
}

// relay counts the message ReadyForQuery, which ends each answer and says whether a transaction is open.
func relay(node net.Conn, address string, last *atomic.Int64) {
	defer node.Close()
	database, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(database, node)
		database.Close()
	}()
	answers, trips := bufio.NewReader(database), int64(0)
	for head, err := answers.Peek(5); err == nil; head, err = answers.Peek(5) {
		message := make([]byte, 1+binary.BigEndian.Uint32(head[1:]))
		if _, err := io.ReadFull(answers, message); err != nil {
			return
		}
		if message[0] == 'Z' {
			trips++
		}
		if message[0] == 'Z' && message[5] == 'I' {
			last.Store(trips)
			trips = 0
		}
		_, _ = node.Write(message)
	}
}
