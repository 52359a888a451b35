package recovery

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/redrive"
	"github.com/reknock/reknock/internal/store"
)

// StartRedrive freezes a selection of dead deliveries, longest dead first. Unless it
// is a dry run, it also releases the first of them. Run releases the rest.
func (r *Recovery) StartRedrive(ctx context.Context, who auth.Caller, queue string, request client.RedriveRequest) (client.Redrive, error) {
	reason, reasonErr := refuse.UnlessReason(request.Reason)
	filter, filterErr := filterOf(who, queue, request.Selector)
	most, boundErr := boundOf(request.Selector, request.Limit, "redrive")
	err := cmp.Or(filterErr, reasonErr, boundErr, checkOneTenant(filter),
		refuse.UnlessID("id", request.ID), refuse.UnlessFitForPath("id", request.ID), refuse.UnlessCount("canary", request.Canary, limit.Selection))
	if err != nil {
		return client.Redrive{}, err
	}
	row := store.Redrive{ID: cmp.Or(request.ID, client.NewID()), Queue: queue, Actor: who.Name, Reason: reason}
	if filter.Tenants != nil {
		row.Tenant = filter.Tenants[0]
	}
	p, err := readDead(ctx, r, who, queue, request.Selector, func(v *store.View, f store.Filter) (plan, error) {
		p := plan{Plan: request.Plan()}
		repeat, err := repeats(v, &row)
		if !repeat && err == nil {
			err = p.choose(v, f, most)
		}
		return p, err
	})
	if err != nil {
		return client.Redrive{}, err
	}
	return r.changeRedrive(ctx, who, row.ID, func(tx *store.Tx) (*store.Redrive, error) {
		if repeat, err := repeats(&tx.View, &row); repeat || err != nil {
			return nil, err
		}
		recorded := row
		return &recorded, p.record(tx, &recorded, request.DryRun)
	})
}

func checkOneTenant(f store.Filter) error {
	if len(f.Tenants) > 1 {
		return refuse.Invalid("tenant", "is required, since the token is for several")
	}
	return nil
}

// repeats reports whether a redrive with the id of r is there already.
func repeats(v *store.View, r *store.Redrive) (bool, error) {
	known, err := v.Redrive(r.ID)
	if known != nil && (known.Queue != r.Queue || known.Tenant != r.Tenant) {
		err = refuse.Invalid("id", "is that of a redrive of another queue or tenant; give this one its own")
	}
	return known != nil, err
}

// ApplyRedrive starts a plan. It releases nothing that the plan did not select.
func (r *Recovery) ApplyRedrive(ctx context.Context, who auth.Caller, id, reason string) (client.Redrive, error) {
	return r.actOnRedrive(ctx, who, id, "apply", reason, func(tx *store.Tx, row *store.Redrive, reason string) (bool, error) {
		return apply(tx, row, who.Name, reason)
	})
}

// apply makes the redrive the actor's, whose name and reason the audit trail then has for each release.
func apply(tx *store.Tx, r *store.Redrive, actor, reason string) (changed bool, err error) {
	if changed, err = r.Apply(tx.Now); !changed {
		return false, err
	}
	r.Actor, r.Reason, r.StartedAt = actor, reason, tx.Now
	return true, advance(tx, r, redrive.Tally{})
}

// StopRedrive leaves dead what a redrive has yet to release. What it has released carries on.
func (r *Recovery) StopRedrive(ctx context.Context, who auth.Caller, id, reason string) (client.Redrive, error) {
	return r.actOnRedrive(ctx, who, id, "stop", reason, stop)
}

// DropPlan is StopRedrive for one who has seen a plan, and must not stop what a colleague has started since.
func (r *Recovery) DropPlan(ctx context.Context, who auth.Caller, id, reason string) (client.Redrive, error) {
	return r.actOnRedrive(ctx, who, id, "stop", reason, func(tx *store.Tx, row *store.Redrive, _ string) (bool, error) {
		if row.State == redrive.Running {
			return false, refuse.With(client.CodeWrongState, "%s has started redrive %s, so it is no longer a plan", row.Actor, id)
		}
		return stop(tx, row, reason)
	})
}

func stop(tx *store.Tx, row *store.Redrive, _ string) (bool, error) {
	changed, err := row.Stop(redrive.ByOperator)
	if err == nil { // also if it was a review that stopped it just now
		err = tx.SaveRedrive(row)
	}
	return changed, err
}

func (r *Recovery) actOnRedrive(
	ctx context.Context, who auth.Caller, id, verb, reason string, act func(tx *store.Tx, row *store.Redrive, reason string) (changed bool, err error),
) (client.Redrive, error) {
	reason, err := refuse.UnlessReason(reason)
	if err != nil {
		return client.Redrive{}, err
	}
	return r.changeRedrive(ctx, who, id, func(tx *store.Tx) (*store.Redrive, error) {
		row, tally, err := loadRedrive(&tx.View, who, id)
		if err != nil {
			return nil, err
		}
		if err := review(tx, row, tally); err != nil {
			return nil, err
		}
		changed, err := act(tx, row, reason)
		if errors.Is(err, redrive.ErrWrongState) {
			return nil, refuse.With(client.CodeWrongState, "redrive %s is %s, so it is too late to %s it; "+
				"a new redrive can take what is still dead", id, describe(row), verb)
		} else if !changed || err != nil {
			return nil, err
		}
		return row, auditRedrive(tx, row, store.AuditEntry{Actor: who.Name, Action: verb, Reason: reason})
	})
}

func auditRedrive(tx *store.Tx, r *store.Redrive, entry store.AuditEntry) error {
	entry.Queue, entry.RedriveID, entry.Result = soleQueue(r), r.ID, string(r.State)
	return tx.Audit(entry)
}

// soleQueue returns "" for a redrive of several queues, or of none.
func soleQueue(r *store.Redrive) string {
	if queues := r.Queues(); len(queues) == 1 {
		return queues[0]
	}
	return ""
}

func describe(r *store.Redrive) string {
	if r.Cause != "" {
		return string(r.State) + " (" + string(r.Cause) + ")"
	}
	return string(r.State)
}

// changeRedrive commits a change, which returns the redrive if it did change it, and answers with its progress.
func (r *Recovery) changeRedrive(ctx context.Context, who auth.Caller, id string, change func(*store.Tx) (*store.Redrive, error)) (client.Redrive, error) {
	changed, err := store.Write(ctx, r.store, change)
	if err != nil {
		return client.Redrive{}, err
	}
	r.logRedrive(ctx, changed)
	return r.Redrive(ctx, who, id)
}

// logRedrive tells of a redrive that has entered a state. It may be given nil.
func (r *Recovery) logRedrive(ctx context.Context, row *store.Redrive) {
	if row == nil {
		return
	}
	level := slog.LevelInfo
	if row.StoppedByFailures() {
		level = slog.LevelWarn
	}
	r.log.Log(ctx, level, "redrive "+describe(row),
		"redrive_id", row.ID, "queue", soleQueue(row), "actor", row.Actor, "selected", row.Selected, "released", row.Released)
}
