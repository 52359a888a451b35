package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = time.Second
)

// terms are what a call may do about a server that is away.
type terms struct {
	repeatable bool          // it does no harm if it arrives twice
	single     bool          // the caller has a pace of its own for retries
	wait       time.Duration // what the server may take on top of the timeout
}

// retry calls try until it succeeds, another try cannot help, or the client's bounds are reached.
func (c *Client) retry(ctx context.Context, t terms, try func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, c.timeout+t.wait)
	defer cancel()
	deadline, _ := bounded.Deadline()
	for n := 0; ; n++ {
		err := try(bounded)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil && (CodeOf(err) == "" || CodeOf(err) == CodeUnreachable):
			return ctx.Err()
		case errors.Is(err, context.DeadlineExceeded) && bounded.Err() != nil:
			return unreachable(fmt.Errorf("no answer within %s: %w", c.timeout+t.wait, err))
		}
		wait := pauseAfter(n, err)
		if t.single || n >= c.retries || !t.allow(err) || time.Until(deadline) <= wait {
			return err
		} else if !sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}

func (t terms) allow(err error) bool {
	e, ok := errors.AsType[*Error](err)
	switch {
	case !ok:
		return false
	case e.Status != 0:
		return e.Status == http.StatusTooManyRequests || t.repeatable && e.Status >= http.StatusInternalServerError
	}
	f := networkFailure(e.cause)
	return f != nil && f.Class != classTLS && (t.repeatable || !f.MaybeSent)
}

// passing reports whether a call that has failed may work later, with nothing mended but the server or the way to it.
func passing(err error) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok || e.Status == http.StatusRequestEntityTooLarge { // a proxy's has the code unreachable
		return false
	}
	return e.Code == CodeUnreachable || e.Status == http.StatusTooManyRequests || e.Status >= http.StatusInternalServerError
}

// saysDown reports whether the server or its store is known to be down, where silence could be a cut in the network.
func saysDown(err error) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	op, _ := errors.AsType[*net.OpError](err)
	return e.Status == http.StatusBadGateway || e.Status == http.StatusServiceUnavailable ||
		op != nil && strings.Contains(op.Err.Error(), "refused") // Windows has a number of its own for that
}

// pauseAfter is the wait after the nth failure in a row, counted from 0.
func pauseAfter(n int, err error) time.Duration {
	pause := min(firstPause<<min(n, 10), longestPause)
	pause -= rand.N(pause / 2)
	if e, ok := errors.AsType[*Error](err); ok {
		return max(pause, e.retryAfter)
	}
	return pause
}

// sleep reports whether the whole of d has passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
