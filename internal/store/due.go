package store

import (
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/fair"
)

// Want is what a claim looks for among the due deliveries of a queue.
type Want struct {
	Leases int
	Bytes  int // of payloads and metadata
	Run    int // how many of one line may go to one consumer, if that is more than its head
	Past   int // how many flows may have nothing to give, and yet keep their places
	Lead   fair.Lead
	// Ask is called for each flow that has due work. If it is nil, all are alike and have no limit.
	Ask func(tenant string) Ask
}

// Ask is what a claim may take of one flow.
type Ask struct {
	Most, Weight int
	// Prefer, unless it is nil, orders the pace.Near deliveries that have been due longest, or with Newest shortest.
	Prefer func(a, b *delivery.Delivery) int
	Newest bool
}

// Due is the due work of a queue that a group has loaded or published, and what is known of the rest.
type Due struct {
	// NextAt is when more work may be had without anything else happening, or zero.
	NextAt time.Time
	// Crowded says that work was left out because other claims had used up the group's bytes.
	Crowded bool
	// TooLarge is the size of a delivery that was left out because it did not fit the bytes that were wanted, or 0.
	TooLarge int

	set   *WorkingSet
	queue string
	want  Want

	flows   map[flowKey]*flow
	inOrder []*flow
	turns   fair.Turns
	current *flow // whose turn it is
	dueLoad
	runs
}

// flow is one with due work.
type flow struct {
	fair.Flow
	ask  Ask
	work []*Work
	near []*Delivery // for Ask.Prefer to choose from

	asked    int  // rows, so far
	read     int  // rows that were put in work
	due      int  // stored rows, counted only so far as to tell whether any are unread. It is -1 until they are
	complete bool // no older work is left out, so new work may follow
	more     bool // the group has published work that could not

	stored, served bool
	passed         bool // a claim has found that it may not start any
}

func (f *flow) unread() bool { return f.due < 0 || f.due > f.read || f.more }

// next returns the first work that is still there to be claimed, or nil. An earlier command of the group may have taken it, or put it off.
func (f *flow) next(now time.Time) *Work {
	for ; len(f.work) > 0; f.work = f.work[1:] {
		if w := f.work[0]; w.Claimable() && !w.DueAt.After(now) {
			return w
		}
	}
	return nil
}

func (d *Due) keyOf(f *fair.Flow) flowKey { return flowKey{f.Tenant, d.queue, f.Tier} }

// Tenants returns those that have due work. For a waiting claim they are not known until it is decided.
func (d *Due) Tenants() (names []string) {
	for _, f := range d.inOrder {
		if f.Tenant != "" {
			names = append(names, f.Tenant)
		}
	}
	return names
}

// Verdict is a claim's on a tenant whose turn it is.
type Verdict struct {
	// Supply is AtHand if an attempt may start, and Elsewhere if this claim cannot tell.
	Supply fair.Supply
	// Held has the flow left alone until that time, or if it is zero until the tenant is released.
	Held  bool
	Until time.Time
}

// Next returns the work whose turn it is, or nil. It must be claimed and counted with Took, or else ended.
func (d *Due) Next(judge func(tenant string) Verdict) *Work {
	turn := d.turns.Next(func(turn *fair.Flow) fair.Supply {
		f := d.flows[d.keyOf(turn)]
		if f.next(d.set.Now) == nil && !f.unread() {
			return fair.Nothing
		}
		verdict := judge(f.Tenant)
		f.passed = verdict.Supply == fair.Nothing
		if verdict.Held {
			d.set.moveFlow(d.keyOf(turn), flowRow{readyAt: verdict.Until, held: true})
			d.NextAt, d.tidied = earliest(d.NextAt, verdict.Until), true
		}
		if f.next(d.set.Now) == nil {
			return min(verdict.Supply, fair.Elsewhere)
		}
		return verdict.Supply
	})
	if turn == nil {
		return nil
	}
	d.current = d.flows[d.keyOf(turn)]
	return d.current.next(d.set.Now)
}

// Took counts a lease on the work that Next has returned last, or on one from Behind that.
func (d *Due) Took() {
	d.current.served = true
	d.turns.Took(&d.current.Flow, d.set.Now)
}

// Lead is for the queue's next claim.
func (d *Due) Lead() fair.Lead { return d.turns.Lead }

// AtHand reports whether the group has any work.
func (d *Due) AtHand() bool {
	return slices.ContainsFunc(d.inOrder, func(f *flow) bool { return f.next(d.set.Now) != nil })
}

// More reports whether any work is due and not known to be held back, even if the group does not have it.
func (d *Due) More() bool {
	return d.partial != [len(d.partial)]bool{} || slices.ContainsFunc(d.inOrder, func(f *flow) bool { return !f.passed && (f.next(d.set.Now) != nil || f.unread()) })
}

// Tidied reports whether flows were put out of the way, so that the next claim will get further.
func (d *Due) Tidied() bool {
	return d.tidied || slices.ContainsFunc(d.inOrder, func(f *flow) bool { return f.stored && f.Tenant != "" && f.due == 0 })
}

// offer lets the claims of a group have a delivery that it has just published.
func (d *Due) offer(w *Work) {
	key := flowOf(w.Delivery)
	f := d.flows[key]
	if f == nil {
		f = d.add(key, fair.Place{At: d.set.Now})
		f.due, f.complete, f.Weight = 0, !d.partial[key.tier] && d.want.Leases > 0, d.ask(key.tenant).Weight
		d.turns.Add(&f.Flow)
	}
	if f.complete {
		f.work = append(f.work, w)
	} else {
		f.more = true
	}
}

func (d *Due) add(key flowKey, place fair.Place) *flow {
	f := &flow{Flow: fair.Flow{Tier: key.tier, Tenant: key.tenant, Place: place}, due: -1}
	d.flows[key], d.inOrder = f, append(d.inOrder, f)
	return f
}

func (d *Due) ask(tenant string) Ask {
	if d.want.Ask == nil {
		return Ask{Most: d.want.Leases, Weight: 1}
	}
	return d.want.Ask(tenant)
}

// noteMoves leaves out a flow without a tenant that is alone in its tier, so that work which names none writes no row.
func (d *Due) noteMoves() {
	var inTier [fair.Tiers + 1]int
	for _, f := range d.inOrder {
		inTier[f.Tier]++
	}
	for _, f := range d.inOrder {
		key := d.keyOf(&f.Flow)
		drained := f.Tenant != "" && f.stored && !f.unread() && f.next(d.set.Now) == nil
		moved := f.served && (f.stored && f.Tenant != "" || f.Tenant == "" && (inTier[f.Tier] > 1 || d.partial[f.Tier]))
		if (moved || drained) && !d.set.flows[key].held {
			d.set.flows[key] = flowRow{readyAt: f.At, round: f.Round, used: f.Used, drained: drained}
		}
	}
}
