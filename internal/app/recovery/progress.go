package recovery

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/redrive"
	"github.com/reknock/reknock/internal/store"
)

// Redrive returns how far a redrive has come.
func (r *Recovery) Redrive(ctx context.Context, who auth.Caller, id string) (client.Redrive, error) {
	return store.Read(ctx, r.store, func(v *store.View) (client.Redrive, error) {
		row, tally, err := loadRedrive(v, who, id)
		if err != nil {
			return client.Redrive{}, err
		}
		shown, err := progress(row, tally, v.Now)
		return shown, cmp.Or(err, addPausedQueues(v, &shown), addCanaries(v, row, &shown), addFailure(v, row, &shown, who))
	})
}

func addPausedQueues(v *store.View, r *client.Redrive) error {
	if r.State != client.RedrivePlanned && r.State != client.RedriveRunning && r.Unfinished == 0 {
		return nil
	}
	queues, err := catalog.In(v).QueuesOrDefaults(slices.Sorted(maps.Keys(r.Queues)))
	for _, q := range queues {
		if q.Paused && r.Queues[q.Name] > 0 {
			r.PausedQueues = append(r.PausedQueues, q.Name)
		}
	}
	return err
}

func addCanaries(v *store.View, row *store.Redrive, r *client.Redrive) error {
	if !r.InCanary {
		return nil
	}
	released, err := v.Released(row, limit.Batch)
	for _, d := range released {
		if d.State.Live() && !slices.Contains(r.CanaryWaitsIn, d.Queue) {
			r.CanaryWaitsIn = append(r.CanaryWaitsIn, d.Queue)
		}
	}
	slices.Sort(r.CanaryWaitsIn)
	return err
}

func addFailure(v *store.View, row *store.Redrive, r *client.Redrive, who auth.Caller) error {
	if !row.StoppedByFailures() {
		return nil
	}
	d, err := firstFailure(v, row)
	if d != nil {
		r.Failure = &client.RedriveFailure{DeliveryID: d.ID.String(), Queue: d.Queue, Class: d.Class, Error: who.Sees(d.Error)}
	}
	return err
}

// Redrives returns a page of the caller's redrives, newest first. A page may be short and still have a next.
func (r *Recovery) Redrives(ctx context.Context, who auth.Caller, page client.Page) (client.List[client.Redrive], error) {
	return r.RedrivesWithPrefix(ctx, who, "", page)
}

// RedrivesWithPrefix is Redrives for those whose ids begin alike.
func (r *Recovery) RedrivesWithPrefix(ctx context.Context, who auth.Caller, prefix string, page client.Page) (client.List[client.Redrive], error) {
	return store.Read(ctx, r.store, func(v *store.View) (list client.List[client.Redrive], err error) {
		f := store.RedriveFilter{IDBegins: prefix}
		who, f.Tenants, _ = who.NarrowTenants("") // only a tenant that is asked for can be refused
		f.Queues = who.Queues()
		if who.Customer() {
			f.Actor = who.Name
		}
		found, err := v.Redrives(f, store.Page(page))
		if err != nil {
			return list, err
		}
		found.Rows = slices.DeleteFunc(found.Rows, func(r store.Redrive) bool { return needsRedrive(who, &r) != nil })
		tallies, err := v.Tallies(found.Rows...)
		list = client.List[client.Redrive]{Items: make([]client.Redrive, len(found.Rows)), NextCursor: found.Next}
		for i := 0; i < len(found.Rows) && err == nil; i++ {
			list.Items[i], err = progress(&found.Rows[i], tallies[i], v.Now)
		}
		return list, err
	})
}

func progress(r *store.Redrive, t redrive.Tally, now time.Time) (client.Redrive, error) {
	// Done can be told from the counts, and stays true. Stopped is shown only once it is stored.
	if reviewed := r.Redrive; reviewed.Review(t, now) && reviewed.State == redrive.Done {
		r.State = redrive.Done
	}
	p := client.Redrive{
		ID: r.ID, Queue: soleQueue(r), State: string(r.State), StopCause: string(r.Cause), Automatic: r.Automatic,
		Actor: r.Actor, Reason: r.Reason, StartedAt: client.Time(r.StartedAt),
		Selected: r.Selected, Released: r.Released, Skipped: r.Skipped, Late: r.Late, InCanary: r.State == redrive.Running && r.InCanary() && r.Left() > 0,
		Delivered: t.Delivered, Duplicate: t.Duplicate, Obsolete: t.Obsolete, Expired: t.Expired, Cancelled: t.Cancelled, Retrying: t.Retrying,
		Failed: t.Retrying + t.Ended - t.Delivered - t.Obsolete - t.Cancelled, Unfinished: r.Released - t.Ended,
	}
	err := json.Unmarshal(r.Description, &p.Plan)
	p.PlannedFor, p.Queues = cmp.Or(p.PlannedFor, r.Reason), r.Spread // version 1 has only the planner's reason
	if r.Queue != "" {
		p.Queues = map[string]int{r.Queue: r.Selected}
	}
	return p, err
}
