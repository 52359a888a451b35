package demo

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
)

type behaviour int

const (
	working behaviour = iota
	broken            // fails, and sends nothing
	silent            // sends, and never answers
)

// provider is a mock that, like a real one, sends once for each idempotency key.
type provider struct {
	name     string
	server   *httptest.Server
	accepted chan struct{} // closed when it first sends

	mu        sync.Mutex
	behaviour behaviour
	keys      map[string]bool
	counts    tally
}

type tally struct{ failed, repeats, received int }

func newProvider(name string) *provider {
	p := &provider{name: name, accepted: make(chan struct{}), keys: map[string]bool{}}
	p.server = httptest.NewServer(p)
	return p
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // until then, net/http would not notice the caller's death
	switch p.take(r.Header.Get("Idempotency-Key")) {
	case broken:
		http.Error(w, "carrier gateway is down", http.StatusServiceUnavailable)
	case silent:
		<-r.Context().Done()
	case working:
	}
}

func (p *provider) take(key string) behaviour {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.behaviour == broken:
		p.counts.failed++
	case p.keys[key]:
		p.counts.repeats++
	default:
		p.keys[key] = true
		if p.counts.received++; p.counts.received == 1 {
			close(p.accepted)
		}
	}
	return p.behaviour
}

func (p *provider) behave(b behaviour) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.behaviour = b
}

func (p *provider) tally() tally {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts
}

func (p *provider) url() string { return p.server.URL }
func (p *provider) close()      { p.server.Close() }
