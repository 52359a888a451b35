package rabbitmq

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// frameFilter mends the frames that RabbitMQ sends and the library cannot read. The library would hang up at
// such a message each time, and so hand back all that came with it, until the broker dropped them.
//
// A header of the type L, which Celery writes, becomes one of the type l; RabbitMQ reads the two alike. Headers that
// are nested too deeply, are too many, or have outgrown a frame with x-death are all put into unreadableHeader.
type frameFilter struct {
	net.Conn
	frameMax atomic.Int64 // as negotiated, or 0 for no limit
	source   *bufio.Reader
	frame    io.Reader    // what is left of the present one
	silence  atomic.Int64 // the longest between two frames, in nanoseconds, or 0
}

// SetReadDeadline has each frame renew the deadline. The library does that in the
// goroutine that writes heartbeats, which an alarm can block, and would then hang up.
func (f *frameFilter) SetReadDeadline(t time.Time) error {
	if !t.IsZero() {
		f.silence.Store(int64(time.Until(t)))
	}
	return f.Conn.SetReadDeadline(t)
}

// unreadableHeader has a message's table of headers as it was on the wire, in gzip.
const unreadableHeader = "reknock-unreadable-headers"

// The layout of a frame, from AMQP 0-9-1.
const (
	frameStart   = 7 // type, channel and size
	frameAround  = frameStart + 1
	headerFrame  = 2
	beforeFlags  = 12 // of a header frame: class, weight and the size of the body
	flagType     = 1 << 15
	flagEncoding = 1 << 14
	flagHeaders  = 1 << 13
)

// The library's bounds on a table or an array.
const (
	deepest    = 32
	mostValues = 8192
)

func (f *frameFilter) Read(p []byte) (n int, err error) {
	if f.source == nil {
		f.source, f.frame = bufio.NewReader(f.Conn), bytes.NewReader(nil)
	}
	for {
		if n, err = f.frame.Read(p); n > 0 || !errors.Is(err, io.EOF) {
			return n, err
		}
		if f.frame, err = f.nextFrame(); err != nil {
			f.frame = bytes.NewReader(nil)
			return 0, err
		}
	}
}

func (f *frameFilter) nextFrame() (io.Reader, error) {
	if silence := f.silence.Load(); silence > 0 {
		_ = f.Conn.SetReadDeadline(time.Now().Add(time.Duration(silence))) // on a closed socket the read fails too
	}
	start, err := f.source.Peek(frameStart)
	if err != nil {
		return nil, err
	}
	size := frameAround + int64(binary.BigEndian.Uint32(start[3:]))
	if start[0] != headerFrame {
		return io.LimitReader(f.source, size), nil
	}
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, f.source, size); err != nil {
		return nil, err
	}
	return bytes.NewReader(mend(frame.Bytes(), int(f.frameMax.Load()))), nil
}

// mend returns a header frame that the library can read. One that is cut short it leaves to the library to refuse.
func mend(frame []byte, frameMax int) []byte {
	r := wire{rest: frame}
	r.take(frameStart + beforeFlags)
	flags := r.number(2)
	for _, flag := range []int{flagType, flagEncoding} {
		if flags&flag != 0 {
			r.take(r.number(1))
		}
	}
	before := frame[:len(frame)-len(r.rest)]
	table := r.take(r.number(4))
	if flags&flagHeaders == 0 || r.short || readable(table, 'F', 0) && (frameMax == 0 || len(frame) <= frameMax) {
		return frame
	}
	mended := slices.Concat(before, sized(packed(table, frameMax)), r.rest)
	binary.BigEndian.PutUint32(mended[3:], uint32(len(mended)-frameAround))
	return mended
}

// packed returns a table with unreadableHeader alone. It is cut where it would not leave room to be set aside.
func packed(table []byte, frameMax int) []byte {
	const forTheRest = 3 << 10 // the other properties, and the reason
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(table) // to memory
	w.Close()
	if frameMax > 0 {
		zipped.Truncate(min(zipped.Len(), frameMax-forTheRest))
	}
	return slices.Concat([]byte{byte(len(unreadableHeader))}, []byte(unreadableHeader+"x"), sized(zipped.Bytes()))
}

func sized(data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
}

// fixedSizes has the types of value whose size is always the same.
var fixedSizes = map[byte]int{'V': 0, 't': 1, 'b': 1, 'B': 1, 's': 2, 'u': 2, 'I': 4, 'i': 4, 'f': 4, 'D': 5, 'l': 8, 'd': 8, 'T': 8}

// readable reports whether the library can read the contents of a table (F) or an array (A), once this has changed each L in it.
func readable(contents []byte, kind byte, depth int) bool {
	r := wire{rest: contents}
	for count := 1; len(r.rest) > 0; count++ {
		if kind == 'F' {
			r.take(r.number(1))
		}
		if count > mostValues || !r.value(depth) || r.short {
			return false
		}
	}
	return true
}

// wire is a place in a frame. Once it has run short, it is at the end.
type wire struct {
	rest  []byte
	short bool
}

func (r *wire) value(depth int) (ok bool) {
	kind := r.take(1)
	if r.short {
		return false
	} else if kind[0] == 'L' {
		kind[0] = 'l'
	}
	switch size, fixed := fixedSizes[kind[0]]; {
	case fixed:
		r.take(size)
	case kind[0] == 'S' || kind[0] == 'x':
		r.take(r.number(4))
	case kind[0] == 'F' || kind[0] == 'A':
		return depth < deepest && readable(r.take(r.number(4)), kind[0], depth+1)
	default:
		return false
	}
	return true
}

func (r *wire) take(n int) (taken []byte) {
	if n < 0 || n > len(r.rest) {
		*r = wire{short: true}
		return nil
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *wire) number(size int) (n int) {
	for _, b := range r.take(size) {
		n = n<<8 | int(b)
	}
	return n
}
