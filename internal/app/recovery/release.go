package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/redrive"
	"github.com/reknock/reknock/internal/store"
)

// Run moves redrives on until ctx ends, each by a batch at most in its turn. All that it needs
// is in the store, so it carries on after a restart, and every node may run it at once.
func (r *Recovery) Run(ctx context.Context) {
	alarm := wake.NewAlarm(r.bell.Ring)
	defer alarm.Stop()
	wake.Loop(ctx, r.bell, r.log, func(ctx context.Context) error {
		// Most looks find nothing to do, and so are reads, which cost live traffic no commit.
		a, err := store.Read(ctx, r.store, look)
		for _, id := range a.ready {
			err = errors.Join(err, r.step(ctx, id)) // its commit rings the bell for the next look
		}
		for _, in := range a.later {
			alarm.Set(in)
		}
		return err
	})
}

// agenda is the redrives that have something to do now, and how soon others will.
type agenda struct {
	ready []string
	later []time.Duration
}

func look(v *store.View) (a agenda, err error) {
	rows, err := v.RedrivesToLookAt()
	if err != nil {
		return a, err
	}
	tallies, err := v.Tallies(rows...)
	if err != nil {
		return a, err
	}
	for i, r := range rows {
		if r.Review(tallies[i], v.Now) || r.Allowance(tallies[i], v.Now) > 0 {
			a.ready = append(a.ready, r.ID)
		} else if r.Timed() && r.NextAt.After(v.Now) {
			a.later = append(a.later, r.NextAt.Sub(v.Now))
		}
	}
	next, err := v.NextLookAfter(v.Now)
	if next != nil {
		a.later = append(a.later, *next)
	}
	return a, err
}

func (r *Recovery) step(ctx context.Context, id string) error {
	ended, err := store.Write(ctx, r.store, func(tx *store.Tx) (*store.Redrive, error) {
		row, tally, err := loadRedrive(&tx.View, auth.Server, id)
		if err != nil {
			return nil, err
		}
		was := row.State
		if err := advance(tx, row, tally); err != nil || row.State == was {
			return nil, err
		}
		return row, nil
	})
	r.logRedrive(ctx, ended)
	return err
}

// advance does what the rules allow now, and saves the redrive.
func advance(tx *store.Tx, r *store.Redrive, tally redrive.Tally) error {
	if err := review(tx, r, tally); err != nil {
		return err
	}
	if n := r.Allowance(tally, tx.Now); n > 0 {
		if err := release(tx, r, n); err != nil {
			return err
		}
	}
	return tx.SaveRedrive(r)
}

// review is the rules' Review, and audits the stop that failures may lead to.
func review(tx *store.Tx, r *store.Redrive, tally redrive.Tally) error {
	if !r.Review(tally, tx.Now) || !r.StoppedByFailures() {
		return nil
	}
	entry := store.AuditEntry{Actor: auth.Server.Name, Action: "stop", Reason: phrase.StopCause(string(r.Cause))}
	d, err := firstFailure(&tx.View, r)
	if d != nil { // without its error, which would outlast an erasure here
		entry.Detail = fmt.Sprintf("%s in queue %s is %s, with the class %s", d.ID, d.Queue, d.State, cmp.Or(d.Class, "none"))
	}
	return cmp.Or(err, auditRedrive(tx, r, entry), tx.SaveRedrive(r))
}

// firstFailure returns one of those that a redrive has lately released which has failed since, or nil.
func firstFailure(v *store.View, r *store.Redrive) (*store.Summary, error) {
	released, err := v.Released(r, 2*limit.Batch)
	if i := slices.IndexFunc(released, func(d store.Summary) bool { return redrive.StandingOf(&d.Delivery).Stumbled() }); i >= 0 {
		return &released[i], err
	}
	return nil, err
}

// lookAhead lets a slow redrive get past many that have to be skipped, without a commit for each.
const lookAhead = 100

// release takes up to n from a redrive's selection, and checks each delivery again.
func release(tx *store.Tx, r *store.Redrive, n int) error {
	next, err := tx.NextSelected(r, max(n, lookAhead))
	if err != nil {
		return err
	}
	dead, err := stillDead(tx, next)
	if err != nil {
		return err
	}
	var released []*store.Delivery
	taken, policies := 0, policiesIn(&tx.View)
	for ; taken < len(next) && len(released) < n; taken++ {
		d := dead[taken]
		if d == nil {
			continue
		}
		policy, err := policies(d.Queue)
		if err != nil {
			return err
		} else if revive(r, d, policy, tx.Now) {
			released = append(released, d)
		}
	}
	r.Took(len(released), taken-len(released), tx.Now)
	return tx.SaveAudited(store.AuditEntry{Actor: r.Actor, Action: "redrive", Reason: r.Reason, RedriveID: r.ID}, released...)
}

// revive reports whether the rules still let a redrive release a delivery.
func revive(r *store.Redrive, d *store.Delivery, policy delivery.Policy, now time.Time) bool {
	if errors.Is(d.CanRedrive(policy, now), delivery.ErrPastDeadline) {
		r.Late++
	}
	rule := d.Redrive
	if r.Automatic {
		rule = d.AutoRedrive
	}
	if rule(policy, now) != nil {
		return false
	}
	d.ReleasedBy = r.Seq
	d.Yields = !r.InCanary() // canaries are few, and a person is waiting for them
	return true
}
