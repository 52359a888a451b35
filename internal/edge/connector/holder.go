package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/wake"
)

const (
	// perFetch keeps one commit to a bearable size, however large the payloads.
	perFetch = 100
	// ExtendGap is the time between two calls of Inbox.Extend.
	ExtendGap = 3 * time.Second
)

// holder keeps the messages that it takes from a broker until they are stored or set aside.
//
// It does not hand one back to try again later, because a broker counts how often it has handed a message out.
// After twenty times a quorum queue of RabbitMQ drops it, and SQS moves it after maxReceiveCount.
// A crash, a shutdown or the broker may still force a hand-back. rescue.go keeps those from adding up.
type holder struct {
	Subscription
	keeper keeper
	stalls Stalls
	link   *link
	inbox  Inbox

	held    []*taken
	taking  bool // the keeper was ready, and there has been no rescue since
	failed  bool // a fetch has
	stalled bool // it has said so to stalls

	toExtend  atomic.Pointer[[]Incoming] // a copy of held, for the goroutine that extends
	stop      context.CancelFunc
	extending sync.WaitGroup
}

// keeper is where a holder's messages go: a source, or an adoption.
type keeper interface {
	// ready returns why no message could be kept now, or nil.
	ready(context.Context) error
	// keep offers messages to the store, and calls decide on each that is accepted or refused. With overfill a full queue accepts too.
	keep(ctx context.Context, all []*taken, overfill bool) error
}

// taken is a message that has been fetched, and is not yet acknowledged.
type taken struct {
	Incoming
	at time.Time
	// freshID serves if it has no id. It is the same on each try, since a write that has failed may have been made.
	freshID string
	stage   stage
	refusal *client.Error
}

type stage int

const (
	toStore stage = iota
	toSetAside
	toAck
)

func (t *taken) decide(refusal *client.Error) {
	t.stage, t.refusal = toAck, refusal
	if refusal != nil {
		t.stage = toSetAside
	}
}

// open takes no message yet.
func (h *holder) open(ctx context.Context, subscribe func(context.Context, Subscription) (Inbox, error)) (_ *holder, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	if h.inbox, err = subscribe(ctx, h.Subscription); err != nil {
		return nil, err
	}
	h.hold(nil)
	life, stop := context.WithCancel(context.Background())
	h.stop = stop
	h.extending.Go(func() { h.extend(life) })
	return h, nil
}

// spent reports whether the holder is of no more use, since the broker has its messages back or is about to.
func (h *holder) spent() bool { return h.failed || h.inbox.Broken() }

// close hands back only what a last try cannot save.
func (h *holder) close() {
	if !h.spent() {
		ctx, cancel := context.WithTimeout(context.Background(), callTime)
		defer cancel()
		_ = h.rescue(ctx)
	}
	h.stop()
	h.extending.Wait()
	h.inbox.Close()
}

// extend runs by itself, since a write to a store that hangs may not return for long.
func (h *holder) extend(ctx context.Context) {
	for wake.Rest(ctx, ExtendGap); ctx.Err() == nil; wake.Rest(ctx, ExtendGap) {
		if held := *h.toExtend.Load(); len(held) > 0 {
			bounded, cancel := context.WithTimeout(ctx, callTime)
			h.inbox.Extend(bounded, held)
			cancel()
		}
	}
}

func (h *holder) hold(held []*taken, more ...Incoming) {
	for _, m := range more {
		held = append(held, &taken{Incoming: m, at: time.Now(), freshID: client.NewID()})
	}
	h.held = held
	h.toExtend.Store(new(messagesOf(held)))
}

func messagesOf(all []*taken) []Incoming {
	messages := make([]Incoming, len(all))
	for i, t := range all {
		messages[i] = t.Incoming
	}
	return messages
}

// at returns the held messages of one stage.
func (h *holder) at(s stage) []*taken {
	return slices.DeleteFunc(slices.Clone(h.held), func(t *taken) bool { return t.stage != s })
}

// ErrWithheld is for a Fetch that got nothing from a queue that is not empty. The inbox is still sound.
var ErrWithheld = errors.New("the broker hands none out; another consumer may have the queue to itself")

// fetch returns how many more it holds. It takes nothing until they could be kept.
func (h *holder) fetch(ctx context.Context, most int) (int, error) {
	if !h.taking {
		if err := h.keeper.ready(ctx); err != nil {
			return 0, err
		}
		if err := h.unlessStalled(ctx); err != nil {
			return 0, err
		}
		h.taking = true
	}
	fetched, err := h.inbox.Fetch(ctx, min(most, perFetch))
	if err != nil {
		h.failed = !errors.Is(err, ErrWithheld) && !errors.Is(ctx.Err(), context.Canceled) // a shutdown leaves it for close to save the rest
		return 0, err
	}
	h.hold(h.held, fetched...)
	return len(fetched), nil
}

// settle takes each held message as far as it can go: into the store or the place for what is set aside, and then off the broker.
func (h *holder) settle(ctx context.Context) error {
	if h.inbox.Broken() {
		return errTakenBack
	}
	err := h.advance(ctx, false)
	if h.atRisk() {
		return cmp.Or(err, h.rescue(ctx))
	}
	return err
}

var errTakenBack = errors.New("the broker has taken its messages back: the connection was lost, or they were held for too long")

// advance goes on after the store has decided even in a shutdown, or messages without an id would be taken in twice.
func (h *holder) advance(ctx context.Context, overfill bool) (err error) {
	for batch := range slices.Chunk(h.at(toStore), perFetch) {
		if err = h.keeper.keep(ctx, batch, overfill); err != nil {
			break
		}
	}
	ctx = context.WithoutCancel(ctx)
	return cmp.Or(err, h.setAside(ctx), h.ack(ctx))
}

func (h *holder) setAside(ctx context.Context) error {
	refused := h.at(toSetAside)
	if len(refused) == 0 {
		return nil
	}
	err := h.canSend(ctx)
	for i := 0; i < len(refused) && err == nil; i++ {
		t := refused[i]
		why := clean.Line(string(t.refusal.Code)+": "+t.refusal.Detail, limit.Excerpt)
		err = h.send(ctx, t, func(ctx context.Context, conn Conn) error {
			return conn.(BrokerConn).SetAside(ctx, h.SetAside, t.Incoming, why)
		})
	}
	if err != nil {
		return fmt.Errorf("a message cannot be set aside in %s: %w", h.SetAside, err)
	}
	return nil
}

// send makes a copy that takes the place of t.
func (h *holder) send(ctx context.Context, t *taken, call func(context.Context, Conn) error) error {
	err := h.call(ctx, call)
	if err == nil {
		t.stage = toAck
	}
	return err
}

func (h *holder) call(ctx context.Context, call func(context.Context, Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	return h.link.call(ctx, func(conn Conn) error { return call(ctx, conn) })
}

func (h *holder) ack(ctx context.Context) error {
	done := h.at(toAck)
	if len(done) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	if err := h.inbox.Ack(ctx, messagesOf(done)); err != nil {
		return fmt.Errorf("messages that are stored cannot be acknowledged: %w", err)
	}
	h.hold(slices.DeleteFunc(h.held, func(t *taken) bool { return t.stage == toAck }))
	return nil
}
