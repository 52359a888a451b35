package connector

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/wake"
)

// Runner works the queues that push. It has a goroutine for each push in flight and
// for each provider that is claiming, and none for a queue with nothing due.
type Runner struct {
	catalog    *catalog.Catalog
	dispatcher *dispatch.Dispatcher
	sender     Sender
	log        *slog.Logger

	sending  context.Context // ends when Stop has waited long enough
	abort    context.CancelFunc
	unfollow context.CancelFunc
	work     sync.WaitGroup

	mu        sync.Mutex
	queues    map[string]*queue
	providers map[string]*provider
	slots     slots
	memory    memory
	stopped   bool
}

// Start begins to push, and goes on until Stop.
func Start(c *catalog.Catalog, d *dispatch.Dispatcher, sender Sender, log *slog.Logger) *Runner {
	r := &Runner{
		catalog: c, dispatcher: d, sender: sender, log: log,
		queues: map[string]*queue{}, providers: map[string]*provider{},
	}
	r.sending, r.abort = context.WithCancel(context.Background())
	following, unfollow := context.WithCancel(r.sending)
	r.unfollow = unfollow
	d.WatchDue(r.expect)
	r.work.Go(func() { c.Follow(following, log, r.track) })
	return r
}

// Stop starts no more pushes, and waits for those in flight. When ctx ends they are
// cut off, and recorded as failures whose outcome is unknown.
func (r *Runner) Stop(ctx context.Context) {
	r.unfollow()
	r.mu.Lock()
	r.stopped = true
	for _, q := range r.queues {
		q.alarm.Stop()
	}
	r.mu.Unlock()
	defer r.abort()
	defer context.AfterFunc(ctx, r.abort)()
	r.work.Wait()
}

// track follows the catalog. settings is nil for a deleted queue.
func (r *Runner) track(name string, settings *catalog.Queue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pushes := settings != nil && settings.Push != nil
	if q := r.queues[name]; q != nil && (!pushes || q.provider.name != settings.Provider) {
		r.remove(q)
	}
	if pushes {
		if r.queues[name] == nil {
			r.add(name, settings.Provider)
		}
		r.offer(r.queues[name]) // it may have been resumed, or have work from before
	}
}

func (r *Runner) add(name, providerName string) {
	p := r.providers[providerName]
	if p == nil {
		p = &provider{name: providerName}
		r.providers[providerName] = p
	}
	p.queues++
	q := &queue{name: name, provider: p}
	q.alarm = wake.NewAlarm(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.offer(q)
	})
	r.queues[name] = q
}

// remove leaves q's pushes in flight to finish on their old provider's slots.
func (r *Runner) remove(q *queue) {
	q.alarm.Stop()
	delete(r.queues, q.name)
	if q.provider.queues--; q.provider.queues == 0 {
		delete(r.providers, q.provider.name)
	}
}

// expect has the runner look at a queue, if it pushes, once in has passed.
func (r *Runner) expect(name string, in time.Duration) (listening bool) {
	r.mu.Lock()
	q := r.queues[name]
	// A claim that is under way has all free slots, and gives back what it does not use.
	listening = q != nil && !r.stopped && (q.provider.claiming || q.provider.slotsFor(q) > 0)
	r.mu.Unlock()
	if q != nil {
		q.alarm.Set(in)
	}
	return listening
}

// offer gives q a turn. It needs r.mu, as do add, remove, kick and free.
func (r *Runner) offer(q *queue) {
	q.provider.turns.Join(q)
	r.kick(q.provider)
}

func (r *Runner) kick(p *provider) {
	if r.stopped || p.claiming {
		return
	}
	if q, slots := r.slots.take(p); q != nil {
		p.claiming = true
		ends := p.ends
		r.work.Go(func() { r.claim(q, slots, ends) })
	}
}

// claim serves one turn. A queue with more to do waits for another, behind the others.
func (r *Runner) claim(q *queue, slots, ends int) {
	room := &claimRoom{runner: r, provider: q.provider}
	claim, err := r.dispatcher.ClaimPushes(r.sending, q.name, slots, room, claimSlots{r, q, slots})
	if err != nil {
		r.log.Error("claiming pushes failed, and will be tried again", "queue", q.name, "error", err)
		claim.NextDue = new(wake.RetryInterval)
	}
	if claim.NextDue != nil && claim.TooLarge == 0 {
		r.expect(q.name, *claim.NextDue)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if claim.TooLarge > 0 {
		r.memory.await(q, claim.TooLarge)
	}
	for i, c := range q.provider.begin(claim.Pushes, slots) {
		push := claim.Pushes[i]
		r.memory.occupy(q.provider, push.Size)
		r.work.Go(func() { r.vacate(q, c, push.Size, r.push(push)) })
	}
	if claim.Crowded {
		q.provider.awaitEnd(q, ends)
	}
	q.provider.claiming = false
	if claim.Target != nil {
		q.provider.most = claim.MaxInFlight
	}
	r.free(q, slots-len(claim.Leases), room.taken)
}

func (r *Runner) vacate(q *queue, c call, bytes int, answered bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q.provider.end(c, answered)
	r.free(q, 1, bytes)
}

func (r *Runner) free(q *queue, slots, bytes int) {
	r.slots.occupy(q, -slots)
	r.memory.occupy(q.provider, -bytes)
	if fitting := r.memory.nextFitting(); fitting != nil { // the end of its claim looks for the next
		r.offer(fitting)
	}
	for p := r.slots.nextStarved(); p != nil; p = r.slots.nextStarved() {
		r.kick(p)
	}
	r.kick(q.provider)
}
