package api

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/refuse"
)

const (
	chunk = 64 << 10 // what a client must take of an answer within limit.Stall
	trust = 8 << 10  // what is set aside for a body before any of it has come
)

// deadlines give up on a client that stalls, so that it holds no memory for long.
type deadlines struct {
	*http.ResponseController
	end time.Time
}

func newDeadlines(w http.ResponseWriter) deadlines {
	return deadlines{http.NewResponseController(w), time.Now().Add(limit.Transfer)}
}

func (d deadlines) next() time.Time {
	if next := time.Now().Add(limit.Stall); next.Before(d.end) {
		return next
	}
	return d.end
}

// body is that of a request, which is no longer than limit.Request and does not stall.
type body struct {
	deadlines
	reader io.Reader
	left   int  // at most
	over   bool // a deadline would then end the request, and not a read
}

func bodyOf(w http.ResponseWriter, r *http.Request) *body {
	b := &body{deadlines: newDeadlines(w), reader: http.MaxBytesReader(nil, r.Body, limit.Request), left: limit.Request, over: r.ContentLength == 0}
	if r.ContentLength >= 0 {
		b.left = int(min(r.ContentLength, limit.Request+1))
	}
	return b
}

func (b *body) Read(p []byte) (int, error) {
	if b.over {
		return 0, io.EOF
	}
	_ = b.SetReadDeadline(b.next()) // without a connection there is none to set
	n, err := b.reader.Read(p)
	b.left, b.over = b.left-n, err != nil
	return n, err
}

var errTooLarge = refuse.With(client.CodeTooLarge, "a request may be %d bytes at most; send smaller batches", limit.Request)

// readAll takes memory as the bytes come, so that to announce a large body keeps nobody out.
func (b *body) readAll(p *place) (data []byte, err error) {
	if b.left > limit.Request {
		return nil, errTooLarge
	}
	for n := 0; err == nil; data = data[:len(data)+n] {
		if len(data) == cap(data) {
			more := min(max(len(data), trust), b.left+1)
			if err := p.grow(more); err != nil {
				return nil, err
			}
			data = append(make([]byte, 0, len(data)+more), data...)
		}
		n, err = b.Read(data[len(data):cap(data)])
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errTooLarge
	} else if !errors.Is(err, io.EOF) {
		return nil, refuse.With(client.CodeMalformed, "the body did not arrive whole (%v); send it again", err)
	}
	return data, nil
}

// turnAway answers a request that may not have been read. Many clients listen only once they have sent it all, so the
// rest is read and dropped. If that is much it waits its turn, or a flood would take the processors from those who were let in.
func (b *body) turnAway(skipping *rate.Limiter, answer func()) {
	if b.over || b.left <= chunk {
		b.skip()
		answer()
		return
	}
	_ = b.EnableFullDuplex() // HTTP/2 is that already
	answer()
	_ = b.Flush()
	if !awaitTurn(skipping, b.left) || !b.skip() {
		panic(http.ErrAbortHandler) // or the rest would be taken for the next request
	}
}

func (b *body) skip() (whole bool) {
	_, err := io.Copy(io.Discard, b)
	return err == nil
}

// awaitTurn takes its time even to give up, which keeps that client from coming straight back.
func awaitTurn(l *rate.Limiter, bytes int) bool {
	turn := l.ReserveN(time.Now(), bytes)
	wait := turn.Delay()
	if wait > limit.Stall {
		turn.Cancel()
	}
	time.Sleep(min(wait, limit.Stall))
	return wait <= limit.Stall
}

func send(w http.ResponseWriter, answer []byte) {
	d := newDeadlines(w)
	for part := range slices.Chunk(answer, chunk) {
		_ = d.SetWriteDeadline(d.next())
		if _, err := w.Write(part); err != nil {
			return // a caller who has gone cannot be told
		}
	}
}
