package recovery

import (
	"cmp"
	"context"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// A bulk correction is worked out by a client, which reads payloads with RevealDead and writes them with CorrectDead.
// Each item of those is refused by itself, and names the revision that the client has seen.

// RevealDead returns the payloads of as many of the first items as one answer holds, once it is on disk that the caller has seen them.
func (r *Recovery) RevealDead(ctx context.Context, who auth.Caller, request client.RevealRequest) (none client.RevealedPayloads, _ error) {
	reason, err := refuse.UnlessReason(request.Reason)
	if err != nil {
		return none, err
	}
	entry := store.AuditEntry{Actor: who.Name, Action: store.ActionReveal, Reason: reason, Result: "revealed"}
	return store.Write(ctx, r.store, func(tx *store.Tx) (answer client.RevealedPayloads, _ error) {
		found, err := findVersions(&tx.View, request.Items)
		var entries []store.AuditEntry
		for i, size := 0, 0; i < len(request.Items) && err == nil; i++ {
			d, payload, refusal := found.payloadOf(&tx.View, who, request.Items[i])
			size += len(payload)
			if size > limit.Revealed {
				break
			}
			answer.Items = append(answer.Items, client.RevealedPayload{Payload: payload, Error: refuse.As(refusal)})
			if refusal == nil {
				entries = append(entries, entry.About(d))
			} else if refuse.As(refusal) == nil {
				err = refusal
			}
		}
		return answer, cmp.Or(err, tx.Audit(entries...))
	})
}

func findVersions(v *store.View, versions []client.Version) (loaded, error) {
	ids := make([]string, len(versions))
	for i := range versions {
		ids[i] = versions[i].DeliveryID
	}
	return findDeliveries(v, ids...)
}

func (l loaded) payloadOf(v *store.View, who auth.Caller, seen client.Version) (*store.Delivery, []byte, error) {
	d, err := l.of(who, seen.DeliveryID)
	if err == nil {
		err = checkStillDead(d, seen.Revision)
	}
	if err != nil {
		return nil, nil, err
	}
	payload, err := payloadOf(v, d)
	return d, payload, err
}

func checkStillDead(d *store.Delivery, revision string) error {
	if err := checkRevision(d, revision); err != nil || d.State == delivery.Dead {
		return err
	}
	return refuse.With(client.CodeWrongState, "delivery %s is %s, and not dead", d.ID, d.State)
}

// CorrectDead gives dead deliveries payloads of their own, in one commit.
func (r *Recovery) CorrectDead(ctx context.Context, who auth.Caller, request client.CorrectRequest) ([]client.CorrectResult, error) {
	reason, err := refuse.UnlessReason(request.Reason)
	if err := cmp.Or(err, refuse.UnlessName("id", request.ID)); err != nil {
		return nil, err
	}
	versions, refusals := make([]client.Version, len(request.Items)), make([]error, len(request.Items))
	for i, item := range request.Items {
		versions[i], refusals[i] = item.Version, refuse.UnlessPayload(item.Payload)
	}
	entry := store.AuditEntry{Actor: who.Name, Action: "correct", Reason: reason, Result: "corrected", Detail: "as part of " + request.ID}
	return store.Write(ctx, r.store, func(tx *store.Tx) ([]client.CorrectResult, error) {
		found, err := findVersions(&tx.View, versions)
		results := make([]client.CorrectResult, len(versions))
		var corrected []*store.Delivery
		for i := 0; i < len(versions) && err == nil; i++ {
			d, refusal := found.of(who, versions[i].DeliveryID)
			refusal = cmp.Or(refusal, refusals[i])
			if refusal == nil {
				results[i].Duplicate, refusal = correctOnce(d, request.ID, versions[i].Revision)
			}
			results[i].Error = refuse.As(refusal)
			if refusal == nil && !results[i].Duplicate {
				corrected, err = append(corrected, d), tx.SaveCorrection(d, request.Items[i].Payload)
			}
		}
		return results, cmp.Or(err, tx.SaveAudited(entry, corrected...))
	})
}

func correctOnce(d *store.Delivery, id, revision string) (duplicate bool, _ error) {
	if slices.Contains(d.CorrectionIDs(), id) {
		return true, nil
	} else if err := checkStillDead(d, revision); err != nil {
		return false, err
	} else if err := d.Correct(false, false); err != nil {
		return false, Action{}.explain(err, &d.Delivery)
	}
	d.NoteCorrection(id)
	return false, nil
}
