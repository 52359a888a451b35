package connector

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/recovery"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/wake"
)

// retryGap is the time between two tries at what an adoption has left held.
const retryGap = 3 * time.Second

// Adopter takes the dead letters of brokers in.
//
// A call may end with messages that it has taken and cannot finish with. If it handed those back, to run it again and
// again would have the broker drop them. So the adoption stays open, and the next call or Run goes on with it.
type Adopter struct {
	targets  *Targets
	catalog  *catalog.Catalog
	recovery *recovery.Recovery
	stalls   Stalls

	mu         sync.Mutex
	unfinished map[route]*adoption
	busy       map[dlq]chan struct{} // closed when its call ends
	stopped    bool
	left       wake.Bell // rings when one is added to unfinished
}

// dlq is a broker's dead-letter queue. Calls for it take turns: a second would not
// see the messages that the first has taken, and would report that there are none.
type dlq struct {
	link *link
	name string
}

// route is from where to where an adoption moves messages.
type route struct {
	from  dlq
	queue string
}

// NewAdopter returns one that needs Run to be running.
func NewAdopter(t *Targets, c *catalog.Catalog, r *recovery.Recovery, s Stalls) *Adopter {
	return &Adopter{
		targets: t, catalog: c, recovery: r, stalls: s,
		unfinished: map[route]*adoption{}, busy: map[dlq]chan struct{}{}, left: wake.NewBell(),
	}
}

// Adopt moves messages from a dead-letter queue into the DLQ of a queue that pushes to the same broker.
// The broker is acknowledged after each commit, so a call that fails has lost nothing, and may be made again.
func (a *Adopter) Adopt(ctx context.Context, who auth.Caller, queue string, request client.AdoptRequest) (none client.Adopted, _ error) {
	_, reasonErr := refuse.UnlessReason(request.Reason)
	err := cmp.Or(who.NeedsEverything(), reasonErr, refuse.UnlessID("from", request.From), refuse.UnlessCount("limit", request.Limit, limit.Batch))
	if err != nil {
		return none, err
	}
	run := &adoption{adopter: a, who: who, queue: queue, AdoptRequest: request}
	if run.to, run.link, err = a.target(ctx, queue, request.From); err != nil {
		return none, err
	}
	unlock, err := a.lock(ctx, run.route().from)
	if err != nil {
		return none, err
	}
	defer unlock()
	if earlier := a.resume(run.route()); earlier != nil {
		run.holder = earlier.holder
	}
	defer a.leave(run)
	err = run.run(ctx)
	return run.Adopted, err
}

func (a *Adopter) target(ctx context.Context, queue, from string) (to client.Destination, l *link, _ error) {
	q, err := a.catalog.Get(ctx, auth.Server, queue)
	if err != nil {
		return to, nil, err
	}
	if q.Push != nil && q.Push.Settle != client.SettleByConsumer {
		to, l = q.Push.Connector, a.targets.links[q.Push.Connector.Name]
	}
	if l == nil || !l.hasDeadLetters() {
		return to, nil, refuse.With(client.CodeWrongState, "queue %[1]s must push messages to RabbitMQ or SQS, or it could not redrive them; "+
			"run: reknock queue set %[1]s --connector NAME --to ORIGINAL_QUEUE --settle target", queue)
	} else if queueName(from) == queueName(to.To) && to.Exchange == "" {
		return to, nil, refuse.Invalid("from", "is the queue that %s pushes to; name its dead-letter queue", queue)
	}
	return to, l, nil
}

// lock waits until no other call, and no retry, is at work on a dead-letter queue.
func (a *Adopter) lock(ctx context.Context, from dlq) (unlock func(), _ error) {
	for {
		a.mu.Lock()
		free, taken := a.busy[from]
		if !taken {
			a.busy[from] = make(chan struct{})
		}
		a.mu.Unlock()
		if !taken {
			return func() { a.unlock(from) }, nil
		}
		select {
		case <-free:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (a *Adopter) unlock(from dlq) {
	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.busy[from])
	delete(a.busy, from)
}

// resume takes the unfinished adoption of a route, or returns nil.
func (a *Adopter) resume(r route) *adoption {
	a.mu.Lock()
	defer a.mu.Unlock()
	run := a.unfinished[r]
	delete(a.unfinished, r)
	return run
}

// leave closes an adoption, unless it still holds messages.
func (a *Adopter) leave(run *adoption) {
	if run.holder == nil {
		return
	}
	a.mu.Lock()
	stays := !a.stopped && len(run.holder.held) > 0 && !run.holder.spent()
	if stays {
		a.unfinished[run.route()] = run
	}
	a.mu.Unlock()
	if stays {
		a.left.Ring()
	} else {
		run.holder.close()
	}
}

// Run tries to finish what calls have left held, until ctx ends.
func (a *Adopter) Run(ctx context.Context) {
	for stopped := false; !stopped; {
		select {
		case <-a.left:
			wake.Rest(ctx, retryGap)
		case <-ctx.Done():
		}
		stopped = ctx.Err() != nil
		a.mu.Lock()
		routes := slices.Collect(maps.Keys(a.unfinished))
		a.stopped = stopped
		a.mu.Unlock()
		for _, r := range routes {
			a.retry(ctx, r)
		}
	}
}

// retry gives up on an adoption whose queue has been deleted.
func (a *Adopter) retry(ctx context.Context, r route) {
	unlock, _ := a.lock(context.WithoutCancel(ctx), r.from) // a shutdown must still close what is held
	defer unlock()
	run := a.resume(r)
	if run == nil {
		return
	}
	run.retry(ctx)
	if client.CodeOf(run.storeErr) == client.CodeNotFound {
		run.holder.close()
		return
	}
	a.leave(run)
}
