package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reknock/reknock/client"
)

const (
	// inFlight is how many calls the receiver gets at once, from Reknock and from the bare client.
	inFlight = 800
	// fastestPushes is a rate that a backlog must last for.
	fastestPushes = 40_000
)

func startReceiver(c *cleanup) (url string) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusNoContent)
	}))
	c.add(receiver.Close)
	return receiver.URL
}

// pushes has the server work off a backlog. Each push is claimed, signed, sent and settled.
func (b *bench) pushes(ctx context.Context) (float64, error) {
	var c cleanup
	defer c.run()
	hook := client.Webhook{URL: startReceiver(&c)}
	n, err := b.startReknock(ctx, &c, stock{due: int((b.window + warmUp(b.window) + time.Second).Seconds() * fastestPushes)})
	if err != nil {
		return 0, err
	}
	providerErr := n.set(ctx, "provider", client.ProviderSettings{Name: queueName, MaxInFlight: inFlight})
	queueErr := n.set(ctx, "queue", client.QueueSettings{Name: queueName, Push: &client.Push{Webhook: hook}})
	if err := cmp.Or(providerErr, queueErr); err != nil {
		return 0, err
	}
	return rateOf(ctx, b.window, func(ctx context.Context) (int, error) {
		q, err := n.Queue(ctx, queueName)
		if err == nil && q.Counts.Pending == 0 {
			err = errors.New("the backlog has run out; raise fastestPushes")
		}
		return q.Counts.Delivered, err
	})
}

// posts is the same calls with nothing behind them.
func (b *bench) posts(ctx context.Context) (float64, error) {
	var c cleanup
	defer c.run()
	url, transport, payload := startReceiver(&c), &http.Transport{MaxIdleConnsPerHost: inFlight}, payloads(1)[0]
	defer transport.CloseIdleConnections()
	var answered atomic.Int64
	post := repeatedly(func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(payload))
		if err != nil {
			return err
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if answered.Add(1); response.StatusCode != http.StatusNoContent {
			return fmt.Errorf("the receiver answered %s", response.Status)
		}
		return nil
	})
	return under(ctx, slices.Repeat([]task{post}, inFlight), func(ctx context.Context) (float64, error) {
		return rateOf(ctx, b.window, func(context.Context) (int, error) { return int(answered.Load()), nil })
	})
}
