package proof

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"time"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

var errReset = errors.New("the connection was reset")

// RoundTrip hands a request to the server, if there is one, and if it lives to answer.
func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	l := w.running.Load()
	if l == nil {
		return nil, errReset
	}
	answered := make(chan *http.Response, 1)
	w.lives.Go(func() {
		defer close(answered)
		defer func() {
			if p := recover(); p != nil && p != http.ErrAbortHandler { //nolint:errorlint // it is panicked with as it is
				w.Errorf("%s panicked: %v", r.URL.Path, p)
			}
		}()
		reply := httptest.NewRecorder()
		l.Handler.ServeHTTP(reply, r)
		answered <- reply.Result()
	})
	select {
	case response := <-answered:
		if response != nil {
			return response, nil
		}
	case <-l.killed:
	}
	return nil, errReset
}

// copyOf returns a function that makes copies of a request, and the dice of its journey.
func (s *simulation) copyOf(r *http.Request, leg string) (func(context.Context) *http.Request, *rand.Rand) {
	body, _ := io.ReadAll(cmp.Or[io.Reader](r.Body, http.NoBody)) // it is in memory
	dice := s.dice(leg, r.URL.Path, string(body))
	id := dice.Uint64()
	return func(ctx context.Context) *http.Request {
		c := r.Clone(context.WithValue(ctx, requestKey{}, id))
		c.Body = io.NopCloser(bytes.NewReader(body))
		return c
	}, dice
}

func (s *simulation) travel(journey func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.troubled.Load() {
		s.stalled.Add(1)
		s.stragglers.Go(func() { defer s.stalled.Done(); journey() })
	} else {
		s.stragglers.Go(journey)
	}
}

// endTrouble takes the lock so that no journey joins the stalled once they may be waited for.
func (s *simulation) endTrouble() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.troubled.Store(false)
}

// duplicating sends some requests again, a while later, as a proxy or an impatient client does.
func (s *simulation) duplicating(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		again, dice := s.copyOf(r, "duplicate")
		if s.strikes(dice, "duplicate call") {
			s.travel(func() {
				pause(dice, []time.Duration{5 * time.Millisecond, 5 * time.Second}[dice.IntN(2)])
				if response, err := next.RoundTrip(again(context.Background())); err == nil {
					response.Body.Close()
				}
			})
		}
		return next.RoundTrip(again(r.Context()))
	})
}

// lossy delays all requests and replies, and loses some. A request that stalls arrives even if its sender has given up.
func (s *simulation) lossy(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		send, dice := s.copyOf(r, "journey")
		ctx, delay := r.Context(), 5*time.Millisecond
		if s.strikes(dice, "stalled request") {
			ctx, delay = context.Background(), 6*time.Second
		}
		arrived := make(chan *http.Response, 1)
		s.travel(func() {
			defer close(arrived)
			if pause(dice, delay); s.strikes(dice, "lost request") {
				return
			}
			response, err := next.RoundTrip(send(ctx)) //nolint:bodyclose // the caller's to close
			if pause(dice, 5*time.Millisecond); err == nil && !s.strikes(dice, "lost reply") {
				arrived <- response
			}
		})
		select {
		case response := <-arrived:
			if response != nil {
				return response, nil
			}
		case <-r.Context().Done():
		}
		return nil, errReset
	})
}
