package rabbitmq

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"
	"testing/iotest"

	amqp "github.com/rabbitmq/amqp091-go"
)

func frame(kind byte, payload ...[]byte) []byte {
	return slices.Concat([]byte{kind, 0, 0}, sized(slices.Concat(payload...)), []byte{0xce})
}

// withTable has a content type before the headers, and a delivery mode after them.
func withTable(table []byte) []byte {
	const flagMode = 1 << 12
	return frame(headerFrame, make([]byte, beforeFlags), binary.BigEndian.AppendUint16(nil, flagType|flagHeaders|flagMode), []byte("\x01t"), sized(table), []byte{2})
}

type reading struct {
	net.Conn
	io.Reader
}

func (r reading) Read(p []byte) (int, error) { return r.Reader.Read(p) }

// libraryReads sends a frame out of turn. The library objects to one that it has read, and hangs up at one that it cannot.
func libraryReads(frame []byte) bool {
	ours, theirs := net.Pipe()
	defer ours.Close()
	objected := make(chan bool, 1)
	go func() {
		_, _ = io.ReadFull(theirs, make([]byte, len("AMQP0091")))
		go func() { _, _ = theirs.Write(frame) }()
		_, err := theirs.Read(make([]byte, 1))
		objected <- err == nil
		theirs.Close()
	}()
	_, _ = amqp.Open(ours, amqp.Config{})
	return <-objected
}

func nested(depth int) (table []byte) {
	for range depth {
		table = append([]byte("\x01aF"), sized(table)...)
	}
	return table
}

func FuzzTheLibraryReadsEveryFilteredFrame(f *testing.F) {
	for _, table := range [][]byte{
		nil, []byte("\x01aL\x00\x00\x01\x00\x00\x00\x00\x00"), []byte("\x01aA\x00\x00\x00\x09L12345678"), []byte("\x01a?"), []byte("\x01aS\xff\xff\xff\xff"),
		[]byte("\x01aS\x00\x00\x00\x01L"), nested(deepest), nested(deepest + 1), append([]byte("\x01aS"), sized(make([]byte, 5000))...),
	} {
		f.Add(table)
	}
	f.Fuzz(func(t *testing.T, table []byte) {
		const frameMax = 4096 // the library's, before the handshake
		sent, body := withTable(table), frame(3, []byte("L"))
		filter := &frameFilter{Conn: reading{Reader: iotest.OneByteReader(bytes.NewReader(slices.Concat(body, sent, body)))}}
		filter.frameMax.Store(frameMax)
		all, err := io.ReadAll(filter)
		got := bytes.TrimSuffix(bytes.TrimPrefix(all, body), body)
		if err != nil || len(got) != len(all)-2*len(body) || !libraryReads(got) {
			t.Fatalf("%q becomes %q (%v)", sent, all, err)
		}
	})
}

func TestOnlyWhatTheLibraryCannotReadIsChanged(t *testing.T) {
	for table, fine := range map[string]bool{
		"\x01LS\x00\x00\x00\x01L": true, string(nested(deepest)): true, string(nested(deepest + 1)): false, "\x01aL12345678": false,
	} {
		sent := withTable([]byte(table))
		if libraryReads(sent) != fine || bytes.Equal(mend(slices.Clone(sent), 0), sent) != fine {
			t.Errorf("%q is misjudged", table)
		}
	}
}
