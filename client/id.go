package client

import (
	"crypto/rand"
	"fmt"
	"sync"
	"time"
)

// lastID is the head of the last id: 48 bits of milliseconds, and 12 that count within one.
var lastID struct {
	sync.Mutex
	head int64
}

// NewID returns a fresh id: a UUID of version 7, which sorts after those that this process has made before.
func NewID() string {
	lastID.Lock()
	lastID.head = max(lastID.head+1, time.Now().UnixMilli()<<12)
	head := lastID.head
	lastID.Unlock()
	var tail [8]byte
	rand.Read(tail[:])
	tail[0] = tail[0]&0x3f | 0x80
	return fmt.Sprintf("%08x-%04x-7%03x-%x-%x", head>>28, head>>12&0xffff, head&0xfff, tail[:2], tail[2:])
}
