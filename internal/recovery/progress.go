package recovery

import (
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Redrive returns how far a redrive has come.
func (r *Recovery) Redrive(ctx context.Context, who auth.Caller, id string) (client.Redrive, error) {
	return store.Read(ctx, r.store, func(v *store.View) (client.Redrive, error) {
		redrive, err := loadRedrive(v, who, id)
		if err != nil {
			return client.Redrive{}, err
		}
		return progress(v, redrive)
	})
}

// Redrives returns a page of redrives, newest first.
func (r *Recovery) Redrives(ctx context.Context, who auth.Caller, page client.Page) (client.List[client.Redrive], error) {
	return store.Read(ctx, r.store, func(v *store.View) (client.List[client.Redrive], error) {
		own, _ := who.Queues("")
		found, err := v.Redrives(own, store.Page(page))
		list := client.List[client.Redrive]{Items: make([]client.Redrive, len(found.Rows)), NextCursor: found.Next}
		for i := 0; i < len(found.Rows) && err == nil; i++ {
			list.Items[i], err = progress(v, &found.Rows[i])
		}
		return list, err
	})
}

func progress(v *store.View, r *store.Redrive) (client.Redrive, error) {
	counts, err := v.RedriveCounts(r)
	p := client.Redrive{
		ID: r.ID, Queue: r.Queue, State: client.RedriveRunning, Actor: r.Actor, Reason: r.Reason,
		StartedAt: client.Time(r.StartedAt), Selected: r.Selected, Released: r.Released, Skipped: r.Skipped,
		Refused: client.Refused{RedriveLimit: r.OverLimit, PastDeadline: r.PastDeadline},
	}
	for state, n := range counts {
		switch {
		case state == delivery.Delivered:
			p.Delivered += n
		case state == delivery.Obsolete:
			p.Obsolete += n
		case !state.Live():
			p.Failed += n
		}
	}
	if p.Delivered+p.Obsolete+p.Failed+p.Skipped == p.Selected {
		p.State = client.RedriveDone
	}
	return p, err
}
