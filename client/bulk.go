package client

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"slices"
)

// BulkCorrection asks to rewrite the payloads of dead deliveries, in any queues. It takes the scopes operate and reveal.
type BulkCorrection struct {
	Selector
	Action
	// Limit is the most to take, longest dead first. Those that have had this correction do not count.
	Limit int
	// ID names the correction. A delivery that has had it is passed over, so it is safe to run again.
	ID string
	// IncludeCorrected also takes those that someone has corrected by hand since they last failed.
	IncludeCorrected bool
	// Rewrite returns the new payload. If that is nil or the same, or if it fails, the delivery is left alone.
	Rewrite func(payload json.RawMessage) (json.RawMessage, error)
}

// CorrectionPlan is a frozen selection. Any of it that changes before its turn is left alone.
type CorrectionPlan struct {
	Selected []Version
	Queues   map[string]int // how many are selected of each
	Done     int            // were passed over, having had this correction
	ByHand   int            // were passed over, having been corrected by hand
	More     bool           // more match than the limit allowed

	client *Client
	asked  BulkCorrection
}

// Rewritten is what a correction makes of one payload.
type Rewritten struct {
	Version
	Before, After json.RawMessage // After is nil if it stays as it is
	Err           error           // that of Rewrite, or the server's refusal
}

// Corrected counts what a correction has done. Each delivery that it has got to is in one of the counts.
type Corrected struct {
	Corrected int `json:"corrected"`
	Unchanged int `json:"unchanged"` // Rewrite had nothing to change
	Skipped   int `json:"skipped"`   // someone else had changed them
	Failed    int `json:"failed"`
	// Failures has the first ten of the failed.
	Failures []Rewritten `json:"-"`
}

const (
	mostCorrected = 100_000
	failuresKept  = 10
	// correctionSize bounds the payloads of one request, however much a Rewrite adds.
	correctionSize = 4 << 20
)

// CorrectDead is [Client.PlanCorrection] and [CorrectionPlan.Apply] in one. The deliveries stay dead until they are redriven.
func (c *Client) CorrectDead(ctx context.Context, b BulkCorrection) (Corrected, error) {
	plan, err := c.PlanCorrection(ctx, b)
	if err != nil {
		return Corrected{}, err
	}
	return plan.Apply(ctx, nil)
}

// PlanCorrection selects, and changes nothing.
func (c *Client) PlanCorrection(ctx context.Context, b BulkCorrection) (*CorrectionPlan, error) {
	if err := b.check(); err != nil {
		return nil, err
	}
	p := &CorrectionPlan{Queues: map[string]int{}, client: c, asked: b}
	for d, err := range c.dead(ctx, b.Selector, DeadOrder{OldestFirst: true}) {
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(d.CorrectionIDs, b.ID):
			p.Done++
		case d.CorrectedByHand && !b.IncludeCorrected:
			p.ByHand++
		case len(p.Selected) == b.Limit:
			p.More = true
			return p, nil
		default:
			p.Selected = append(p.Selected, Version{d.ID, d.Revision})
			p.Queues[d.Queue]++
		}
	}
	return p, nil
}

var correctionID = regexp.MustCompile(`^[A-Za-z0-9._-]{1,128}$`)

func (b BulkCorrection) check() error {
	switch {
	case !correctionID.MatchString(b.ID):
		return invalid("id", "must name the correction in letters, digits, '.', '_' and '-', so that no delivery gets it twice")
	case b.Limit < 1 || b.Limit > mostCorrected:
		return invalid("limit", "must say how many to correct at most, from 1 to 100000")
	case b.Rewrite == nil:
		return invalid("rewrite", "is required")
	}
	return nil
}

// Preview returns what would become of the first n. It changes nothing, and is audited as a look at their payloads.
func (p *CorrectionPlan) Preview(ctx context.Context, n int) (all []Rewritten, _ error) {
	for n = min(n, len(p.Selected)); len(all) < n; {
		some, err := p.rewrite(ctx, p.Selected[len(all):n])
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

// Apply corrects the selection, a batch at a time, and calls progress after each unless that is nil.
// With an error it returns what it is known to have done.
func (p *CorrectionPlan) Apply(ctx context.Context, progress func(Corrected)) (done Corrected, _ error) {
	for left := p.Selected; len(left) > 0; {
		batch, err := p.rewrite(ctx, left)
		if err == nil {
			err = p.save(ctx, batch)
		}
		if err != nil {
			return done, err
		}
		for _, r := range batch {
			done.count(r)
		}
		left = left[len(batch):]
		if progress != nil {
			progress(done)
		}
	}
	return done, nil
}

// rewrite does so for as many of the first versions as one answer holds.
func (p *CorrectionPlan) rewrite(ctx context.Context, versions []Version) (batch []Rewritten, _ error) {
	versions = versions[:min(len(versions), mostItems)]
	revealed, err := repost[RevealedPayloads](ctx, p.client, "dlq/reveal", RevealRequest{versions, p.asked.Action})
	if err != nil {
		return nil, err
	}
	for i, size := 0, 0; i < len(revealed.Items) && size < correctionSize && ctx.Err() == nil; i++ {
		r := Rewritten{Version: versions[i], Before: revealed.Items[i].Payload, Err: errorOr(nil, revealed.Items[i].Error)}
		if r.Err == nil {
			r.After, r.Err = p.asked.changed(r.Before)
		}
		batch, size = append(batch, r), size+len(r.After)
	}
	return batch, ctx.Err()
}

func (b BulkCorrection) changed(before json.RawMessage) (json.RawMessage, error) {
	after, err := b.Rewrite(bytes.Clone(before))
	if err != nil || after == nil || bytes.Equal(after, before) {
		return nil, err
	} else if after, err = encodeWithin(after, mostPayload); err != nil {
		return nil, invalid("the new payload", err.Error())
	}
	return after, nil
}

// save gives each that the server refuses its Err.
func (p *CorrectionPlan) save(ctx context.Context, batch []Rewritten) error {
	request := CorrectRequest{ID: p.asked.ID, Action: p.asked.Action}
	var sent []*Rewritten
	for i, r := range batch {
		if r.After != nil {
			request.Items, sent = append(request.Items, NewPayload{r.Version, r.After}), append(sent, &batch[i])
		}
	}
	if len(sent) == 0 {
		return nil
	}
	results, err := repost[Results[CorrectResult]](ctx, p.client, "dlq/correct", request)
	for i, result := range results.Items {
		sent[i].Err = errorOr(nil, result.Error)
	}
	return err
}

func (c *Corrected) count(r Rewritten) {
	switch code := CodeOf(r.Err); {
	case r.Err == nil && r.After != nil:
		c.Corrected++
	case r.Err == nil:
		c.Unchanged++
	case code == CodeWrongState || code == CodeNotFound:
		c.Skipped++
	default:
		c.Failed++
		if len(c.Failures) < failuresKept {
			c.Failures = append(c.Failures, r)
		}
	}
}
