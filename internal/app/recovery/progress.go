package recovery

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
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
		return progress(row, tally, v.Now)
	})
}

// Redrives returns a page of the caller's redrives, newest first.
func (r *Recovery) Redrives(ctx context.Context, who auth.Caller, page client.Page) (client.List[client.Redrive], error) {
	return store.Read(ctx, r.store, func(v *store.View) (list client.List[client.Redrive], err error) {
		found, err := v.Redrives(who.Queues(), store.Page(page))
		if err != nil {
			return list, err
		}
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
		ID: r.ID, Queue: r.Queue, State: string(r.State), StopCause: string(r.Cause), Automatic: r.Automatic,
		Actor: r.Actor, Reason: r.Reason, StartedAt: client.Time(r.StartedAt),
		Selected: r.Selected, Released: r.Released, Skipped: r.Skipped,
		Delivered: t.Delivered, Duplicate: t.Duplicate, Obsolete: t.Obsolete, Expired: t.Expired,
		Failed: t.Retrying + t.Ended - t.Delivered - t.Obsolete, Unfinished: r.Released - t.Ended,
	}
	err := json.Unmarshal(r.Description, &p.Plan)
	return p, err
}
