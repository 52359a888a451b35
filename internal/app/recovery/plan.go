package recovery

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/redrive"
	"github.com/reknock/reknock/internal/store"
)

// classesShown is how many of its commonest classes a plan names.
const classesShown = 20

// plan is what a redrive has chosen, before it is recorded.
type plan struct {
	client.Plan
	selection []store.Selected
}

// choose selects up to most of the dead that match, and counts those that it has to pass over.
func (p *plan) choose(v *store.View, q *catalog.Queue, filter store.Filter, most int) error {
	policy := q.Policy()
	return v.EachDead(filter, func(d *store.Summary) bool {
		switch err := d.CanRedrive(policy, v.Now); {
		case len(p.selection) == most:
			p.More = true
		case err == nil:
			p.add(d)
		case errors.Is(err, delivery.ErrPastDeadline):
			p.Refused.PastDeadline++
		default:
			p.Refused.RedriveLimit++
		}
		return !p.More
	})
}

func (p *plan) add(d *store.Summary) {
	if p.Classes == nil {
		p.Classes = map[string]int{}
	}
	p.selection = append(p.selection, selected(d))
	if p.Classes[d.Class]++; d.MaybeSent {
		p.MaybeSent++
	}
}

// record stores the plan as that of r, which says whose it is. Unless it is a dry run, it also begins.
func (p plan) record(tx *store.Tx, r *store.Redrive, dryRun bool) (err error) {
	p.PlannedBy, p.Classes = r.Actor, commonest(p.Classes)
	if r.Description, err = json.Marshal(p.Plan); err != nil {
		return err
	}
	controls := redrive.Controls{Interval: p.Rate.Interval(), Canary: p.Canary, StopIfFailing: p.StopIfFailing}
	r.Redrive, r.StartedAt = redrive.Plan(controls, len(p.selection), tx.Now), tx.Now
	if err := tx.AddRedrive(r, p.selection); err != nil || dryRun {
		return err
	}
	_, err = apply(tx, r, r.Actor)
	return err
}

func commonest(classes map[string]int) map[string]int {
	if len(classes) <= classesShown {
		return classes
	}
	names := slices.SortedFunc(maps.Keys(classes), func(a, b string) int { return cmp.Or(classes[b]-classes[a], cmp.Compare(a, b)) })
	kept := map[string]int{}
	for _, name := range names[:classesShown] {
		kept[name] = classes[name]
	}
	return kept
}
