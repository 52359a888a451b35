// Package checker holds a server to its promises by what its clients saw. It knows
// the wire types and nothing else of Reknock, so it shares none of the server's mistakes.
package checker

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// History is what clients and providers have seen. It is safe for concurrent use.
type History struct {
	mu        sync.Mutex
	exchanges []*exchange
	calls     []Call
}

// exchange is one request, as its sender saw it.
type exchange struct {
	route           string // below /v1/, or an action of SQS
	request, answer []byte
	sent, answered  time.Time
	status          int // 0 if no answer came
}

// Call is an attempt that has reached a provider.
type Call struct {
	Queue, EventID, Key string
	Attempt             int
	MaybeSent           bool
	Payload             string // if it was pushed
	Applied             bool   // it had its effect

	at time.Time
}

// Add records a call.
func (h *History) Add(c Call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c.at = time.Now()
	h.calls = append(h.calls, c)
}

// Recording returns a transport that records each request which could change something.
func (h *History) Recording(next http.RoundTripper) http.RoundTripper { return recorder{h, next} }

type recorder struct {
	*History
	next http.RoundTripper
}

func (r recorder) RoundTrip(request *http.Request) (_ *http.Response, err error) {
	if request.Method != http.MethodPost {
		return r.next.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	e := &exchange{route: cmp.Or(request.Header.Get("X-Amz-Target"), strings.TrimPrefix(request.URL.Path, "/v1/")), sent: time.Now()}
	if e.request, err = keep(&request.Body); err != nil {
		return nil, err
	}
	r.mu.Lock()
	r.exchanges = append(r.exchanges, e)
	r.mu.Unlock()

	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	answer, err := keep(&response.Body)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	e.status, e.answer, e.answered = response.StatusCode, answer, time.Now()
	return response, nil
}

// keep reads a body, and leaves it to be read again.
func keep(body *io.ReadCloser) ([]byte, error) {
	defer (*body).Close()
	data, err := io.ReadAll(*body)
	*body = io.NopCloser(bytes.NewReader(data))
	return data, err
}

// Print writes the exchanges, one to a line, in the order in which they were sent.
func (h *History) Print(w io.Writer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	const clock = "15:04:05.000000"
	for _, e := range h.exchanges {
		fmt.Fprintf(w, "%s %s %s => ", e.sent.UTC().Format(clock), e.route, e.request)
		if e.status == 0 {
			fmt.Fprintln(w, "no answer")
		} else {
			fmt.Fprintln(w, e.answered.UTC().Format(clock), e.status, string(bytes.TrimSpace(e.answer)))
		}
	}
}
