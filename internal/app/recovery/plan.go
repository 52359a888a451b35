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
	chosen []choice
	spread redrive.Spread
}

type choice struct {
	store.Selected
	queue, orderKey string
}

func (c choice) line() [2]string { return [2]string{c.queue, c.orderKey} }

// choose selects up to most of the dead that match, and counts those that it has to pass over.
func (p *plan) choose(v *store.View, filter store.Filter, most int) (failure error) {
	policies := policiesIn(v)
	err := v.EachDead(filter, func(d *store.Summary) bool {
		var policy delivery.Policy
		if policy, failure = policies(d.Queue); failure == nil {
			p.consider(d, d.CanRedrive(policy, v.Now), most)
		}
		return !p.More && failure == nil
	})
	return cmp.Or(err, failure)
}

func (p *plan) consider(d *store.Summary, refusal error, most int) {
	switch {
	case len(p.chosen) == most:
		p.More = true
	case refusal == nil:
		p.add(d)
	case errors.Is(refusal, delivery.ErrPastDeadline):
		p.Refused.PastDeadline++
		p.count(d.Queue, 0)
	default:
		p.Refused.RedriveLimit++
		p.count(d.Queue, 0)
	}
}

// policiesIn returns what gives the policy of a queue, which may have been deleted.
func policiesIn(v *store.View) func(queue string) (delivery.Policy, error) {
	queues, known := catalog.In(v), map[string]delivery.Policy{}
	return func(name string) (delivery.Policy, error) {
		if _, isKnown := known[name]; !isKnown {
			q, err := queues.QueueOrDefault(name)
			if err != nil {
				return delivery.Policy{}, err
			}
			known[name] = q.Policy()
		}
		return known[name], nil
	}
}

func (p *plan) add(d *store.Summary) {
	p.count(d.Queue, 1)
	p.chosen = append(p.chosen, choice{selected(d), d.Queue, d.OrderKey})
	p.Classes[d.Class]++
	if d.MaybeSent {
		p.MaybeSent++
	}
}

func (p *plan) count(queue string, n int) {
	if p.spread == nil {
		p.spread, p.Classes = redrive.Spread{}, map[string]int{}
	}
	p.spread[queue] += n
}

// selection is in the order of release.
func (p plan) selection() []store.Selected {
	sortLines(p.chosen)
	if p.Canary > 0 {
		p.chosen = redrive.TakeTurns(p.chosen, func(c choice) string { return c.queue })
	}
	selection := make([]store.Selected, len(p.chosen))
	for i, c := range p.chosen {
		selection[i] = c.Selected
	}
	return selection
}

// sortLines has those with one order key swap places, so that they go back in the order of their publishing. They may have died in another.
func sortLines(chosen []choice) {
	lines := map[[2]string][]choice{}
	for _, c := range chosen {
		if c.orderKey != "" {
			lines[c.line()] = append(lines[c.line()], c)
		}
	}
	for _, line := range lines {
		slices.SortFunc(line, func(a, b choice) int { return cmp.Compare(a.ID, b.ID) })
	}
	for i, c := range chosen {
		if line := lines[c.line()]; len(line) > 0 {
			chosen[i], lines[c.line()] = line[0], line[1:]
		}
	}
}

// record stores the plan as that of r, which says whose it is. Unless it is a dry run, it also begins.
func (p plan) record(tx *store.Tx, r *store.Redrive, dryRun bool) (err error) {
	p.PlannedBy, p.PlannedFor, p.Classes = r.Actor, r.Reason, commonest(p.Classes)
	if r.Description, err = json.Marshal(p.Plan); err != nil {
		return err
	}
	controls := redrive.Controls{Interval: p.Rate.Interval(), Canary: p.Canary, StopIfFailing: p.StopIfFailing}
	r.Redrive, r.StartedAt = redrive.Plan(controls, len(p.chosen), tx.Now), tx.Now
	if r.Queue == "" {
		r.Spread = p.spread
	}
	if err := tx.AddRedrive(r, p.selection()); err != nil || dryRun {
		return err
	}
	_, err = apply(tx, r, r.Actor, r.Reason)
	return err
}

func commonest(classes map[string]int) map[string]int {
	if len(classes) == 0 {
		return nil
	} else if len(classes) <= classesShown {
		return classes
	}
	names := slices.SortedFunc(maps.Keys(classes), func(a, b string) int { return cmp.Or(classes[b]-classes[a], cmp.Compare(a, b)) })
	kept := map[string]int{}
	for _, name := range names[:classesShown] {
		kept[name] = classes[name]
	}
	return kept
}
