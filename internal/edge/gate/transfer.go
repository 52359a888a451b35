package gate

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
)

const (
	chunk = 64 << 10
	trust = 8 << 10 // what is set aside for a body before any of it has come
)

// body is that of a request, which is no longer than limit.Request and does not stall.
type body struct {
	*http.ResponseController
	end    time.Time
	reader io.Reader
	left   int  // at most
	over   bool // a deadline would then end the request, and not a read
}

func bodyOf(w http.ResponseWriter, r *http.Request) *body {
	b := &body{
		ResponseController: http.NewResponseController(w), end: time.Now().Add(limit.Transfer),
		reader: http.MaxBytesReader(nil, r.Body, limit.Request), left: limit.Request, over: r.ContentLength == 0,
	}
	if r.ContentLength >= 0 {
		b.left = int(min(r.ContentLength, limit.Request+1))
	}
	return b
}

func (b *body) Read(p []byte) (int, error) {
	if b.over {
		return 0, io.EOF
	}
	_ = b.SetReadDeadline(time.Now().Add(min(limit.Stall, time.Until(b.end)))) // without a connection there is none to set
	n, err := b.reader.Read(p)
	b.left, b.over = b.left-n, err != nil
	return n, err
}

var errTooLarge = refuse.With(client.CodeTooLarge, "a request may be %d bytes at most; send smaller batches", limit.Request)

// readAll takes memory as the bytes come, so that to announce a large body keeps nobody out.
func (b *body) readAll(p *Place) (data []byte, err error) {
	if b.left > limit.Request {
		return nil, errTooLarge
	}
	for n := 0; err == nil; data = data[:len(data)+n] {
		if len(data) == cap(data) {
			more := min(max(len(data), trust), b.left+1)
			if err := p.Grow(more, b.left-more); err != nil {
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
	p.KeepOnly(len(data)) // or a long poll would keep what it was trusted with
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

// Reply sends a whole answer.
func Reply(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	send(w, body)
}

// send gives up on a client that reads too slowly. It goes by the average, since the
// kernel takes megabytes at once, and then nothing until much of that has been read.
func send(w http.ResponseWriter, answer []byte) {
	control, deadline := http.NewResponseController(w), time.Now().Add(limit.Stall)
	for part := range slices.Chunk(answer, chunk) {
		_ = control.SetWriteDeadline(deadline)
		if _, err := w.Write(part); err != nil {
			return // a caller who has gone cannot be told
		}
		deadline = deadline.Add(chunk * time.Second / limit.SlowestRead)
	}
}
