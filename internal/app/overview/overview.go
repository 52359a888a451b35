// Package overview is the use case of seeing what needs a person, across all of a caller's queues.
// It asks nothing about a queue that is idle.
package overview

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/alert"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/store"
)

// Overview sums up a store.
type Overview struct{ store *store.Store }

// New returns the overview of s.
func New(s *store.Store) *Overview { return &Overview{s} }

// Summary is how things stand at one moment.
type Summary struct {
	Counts    client.Counts
	Risks     Worst[Risk]            // the nearest deadline first
	Backlogs  Worst[Backlog]         // the longest due first
	Providers Worst[client.Provider] // of those that hold work back: down before throttled, then by how much they hold
}

// Worst is the head of a list.
type Worst[T any] struct {
	Items []T
	More  int // how many were left out
}

// Risk is the deliveries of a queue that are unlikely to meet their deadlines.
type Risk struct {
	Queue string
	Count int // up to limit.Counted

	// Of the one whose deadline is nearest.
	DeliveryID, EventID string
	State               client.State
	Deadline            client.Time
}

// Backlog is the work that is due in a queue.
type Backlog struct {
	Queue  string
	Paused bool
	Count  int // up to limit.Counted
	Since  client.Time
}

// Summary returns the most worrying of each kind, up to most.
func (o *Overview) Summary(ctx context.Context, who auth.Caller, most int) (Summary, error) {
	return store.Read(ctx, o.store, func(v *store.View) (s Summary, _ error) {
		busy, err := v.Busy()
		if err != nil {
			return s, err
		}
		vitals, vitalsErr := v.Vitals(slices.DeleteFunc(busy, func(queue string) bool { return !who.Reaches(queue) }))
		totals, totalsErr := v.Totals(who.Queues())
		holding, holdingErr := catalog.Holding(v, who)
		if err := cmp.Or(vitalsErr, totalsErr, holdingErr); err != nil {
			return s, err
		}
		s.Counts, s.Providers = catalog.ShowCounts(totals), worst(holding, most, byTrouble)
		if s.Risks, err = risks(v, vitals, most); err == nil {
			s.Backlogs, err = backlogs(v, vitals, most)
		}
		return s, err
	})
}

func worst[T any](all []T, most int, order func(a, b T) int) Worst[T] {
	slices.SortFunc(all, order)
	return Worst[T]{Items: all[:min(len(all), most)], More: max(len(all)-most, 0)}
}

func byTrouble(a, b client.Provider) int {
	rank := map[string]int{client.ProviderDown: 2, client.ProviderThrottled: 1}
	return cmp.Or(rank[b.State]-rank[a.State], b.Held-a.Held, cmp.Compare(a.Name, b.Name))
}

func risks(v *store.View, vitals map[string]store.Vitals, most int) (none Worst[Risk], _ error) {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(vitals)), func(queue string) bool { return vitals[queue].FirstDeadline.IsZero() })
	queues, err := catalog.In(v).QueuesOrDefaults(names)
	if err != nil {
		return none, err
	}
	found, err := alert.AtRisk(v, queues)
	var all []Risk
	for queue, r := range found {
		if r.Count > 0 {
			all = append(all, Risk{Queue: queue, Count: r.Count, Deadline: client.Time(r.Deadline)})
		}
	}
	nearest := worst(all, most, func(a, b Risk) int {
		return cmp.Or(a.Deadline.Std().Compare(b.Deadline.Std()), cmp.Compare(a.Queue, b.Queue))
	})
	for i := 0; i < len(nearest.Items) && err == nil; i++ {
		err = nearest.Items[i].describe(v, found[nearest.Items[i].Queue])
	}
	return nearest, err
}

func (r *Risk) describe(v *store.View, found store.Risk) error {
	loaded, err := v.Deliveries(found.First)
	if d := loaded[found.First]; d != nil {
		r.DeliveryID, r.EventID, r.State = d.ID.String(), d.EventID, client.State(d.State)
	}
	return err
}

func backlogs(v *store.View, vitals map[string]store.Vitals, most int) (Worst[Backlog], error) {
	var all []Backlog
	for queue, found := range vitals {
		if due := found.FirstDue; !due.IsZero() && !due.After(v.Now) {
			all = append(all, Backlog{Queue: queue, Since: client.Time(due)})
		}
	}
	oldest := worst(all, most, func(a, b Backlog) int {
		return cmp.Or(a.Since.Std().Compare(b.Since.Std()), cmp.Compare(a.Queue, b.Queue))
	})
	var names []string
	for _, b := range oldest.Items {
		names = append(names, b.Queue)
	}
	due, dueErr := v.Backlogs(names)
	queues, err := catalog.In(v).QueuesOrDefaults(names)
	for i := 0; i < len(queues) && err == nil; i++ {
		oldest.Items[i].Count, oldest.Items[i].Paused = due[names[i]].Due, queues[i].Paused
	}
	return oldest, cmp.Or(dueErr, err)
}
