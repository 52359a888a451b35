package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
)

const (
	progressInterval = 250 * time.Millisecond
	barWidth         = 20
	// patience is how long a server may be away, as for a restart, before a wait gives up on it.
	patience = time.Minute
)

// report prints where a redrive stands, after waiting for its end if that is asked for, and judges it.
func report(ctx context.Context, s session, r client.Redrive, wait bool) (err error) {
	if wait {
		if r, err = follow(ctx, s, r); err != nil {
			s.aside().say("Redrive %s carries on in the server.\n  reknock redrive get --wait %s\n  reknock redrive stop --reason '...' %[2]s",
				r.ID, phrase.Argument(r.ID))
			return err
		}
	}
	if err := s.show(r, func() { tellProgress(s.output, r) }); err != nil {
		return err
	}
	return verdictOn(r)
}

func follow(ctx context.Context, s session, r client.Redrive) (client.Redrive, error) {
	progress := s.progress()
	defer progress.clear()
	progress.update(bar(r))
	began := time.Now()
	for heard := began; r.State == client.RedriveRunning; {
		select {
		case <-time.After(progressInterval):
		case <-ctx.Done():
			return r, ctx.Err()
		}
		latest, err := s.Redrive(ctx, r.ID)
		if err == nil {
			r, heard = latest, time.Now()
			progress.update(bar(r) + hint(r, heard.Sub(began)))
		} else if code, _ := judge(err); code == exitUnreachable && time.Since(heard) < patience {
			progress.update("the server does not answer; still trying")
		} else {
			return r, err
		}
	}
	return r, nil
}

// bar shows those that have ended as #, and those that are under way as +.
func bar(r client.Redrive) string {
	taken := r.Released + r.Skipped
	width := func(n int) int { return n * barWidth / max(r.Selected, 1) }
	ended, begun := width(taken-r.Unfinished), width(taken)
	return fmt.Sprintf("[%s%s%s] %d/%d  %s", strings.Repeat("#", ended), strings.Repeat("+", begun-ended),
		strings.Repeat(".", barWidth-begun), taken-r.Unfinished, r.Selected, outcomes(r))
}

func hint(r client.Redrive, waited time.Duration) string {
	if waited > 5*time.Second && r.Unfinished == r.Released && r.Failed == 0 {
		return "; no worker?"
	}
	return ""
}

func outcomes(r client.Redrive) string {
	return fmt.Sprintf("%d delivered, %d failed, %d duplicate", r.Delivered, r.Failed, r.Duplicate)
}

func tellRedrive(o output, r client.Redrive) {
	tellPlan(o, r)
	o.say("%s planned it: %s", r.PlannedBy, clean.Line(r.PlannedFor, limit.Text))
	if r.Actor != r.PlannedBy || r.Reason != r.PlannedFor {
		o.say("%s applied it: %s", r.Actor, clean.Line(r.Reason, limit.Text))
	}
	if selector, _ := json.Marshal(r.Selector); len(selector) > len("{}") {
		o.say("Its selector was %s.", selector)
	}
	if r.State != client.RedrivePlanned {
		o.say("")
		tellProgress(o, r)
	} else if r.Selected > 0 {
		tellRemarks(o.aside(), r)
		o.say("\nNothing has changed yet. To start it: reknock redrive apply --reason '...' %s", phrase.Argument(r.ID))
	}
}

func tellPlan(o output, r client.Redrive) {
	o.say("Redrive %s selects %s of %s:", r.ID, deliveries(r.Selected), phrase.RedriveQueues(r))
	named, others := phrase.Classes(r)
	for _, c := range named {
		o.say("%8d  %s", c.Count, cmp.Or(c.Name, "without a class"))
	}
	if others > 0 {
		o.say("%8d  of other classes", others)
	}
	if r.More {
		o.say("More match than its limit of %d, and they stay dead.", r.Limit)
	}
	if r.MaybeSent > 0 {
		o.say("%d of them may have been sent, and will be again unless the provider honours their keys; --maybe-sent=false leaves them out.", r.MaybeSent)
	}
	for _, refusal := range refusals(r) {
		o.say("Refused: %s.", refusal)
	}
	o.say("It releases %s.", phrase.Controls(r.Plan))
	if r.StopIfFailing != nil && r.Rate.Interval() == 0 {
		o.say("Without --rate, up to %d are out before it can stop.", min(r.Selected, limit.Batch))
	}
}

func refusals(r client.Redrive) (list []string) {
	if n := r.Refused.RedriveLimit; n > 0 {
		list = append(list, fmt.Sprintf("%s dead, having used all of the queue's max_redrives; "+
			"'reknock delivery replay --force' sends one, and 'reknock queue set %s --max-redrives N' allows all more",
			phrase.Count(n, "stays", "stay"), cmp.Or(r.Queue, "QUEUE")))
	}
	if n := r.Refused.PastDeadline; n > 0 {
		list = append(list, phrase.Count(n, "stays dead, being past its deadline", "stay dead, being past their deadlines"))
	}
	return list
}

func tellProgress(o output, r client.Redrive) {
	if r.Selected > 0 {
		o.say("Redrive %s is %s.", r.ID, phrase.RedriveProgress(r))
	}
	tellRemarks(o, r)
}

func tellRemarks(o output, r client.Redrive) {
	for _, remark := range phrase.RedriveRemarks(r) {
		o.say("%s", remark)
	}
}

func verdictOn(r client.Redrive) error {
	const whyFailed = "'reknock dlq groups' and 'reknock delivery list --state retrying' show why"
	switch left := r.Left(); {
	case r.State == client.RedriveStopped && r.Failed == 0:
		return exit(exitFailed, "%s not released", phrase.Count(left, "delivery was", "deliveries were"))
	case r.State == client.RedriveStopped:
		return exit(exitFailed, "%d failed again, and %s not released; %s", r.Failed, phrase.Count(left, "was", "were"), whyFailed)
	case r.Failed > r.Expired:
		return exit(exitFailed, "%s failed again; %s", deliveries(r.Failed-r.Expired), whyFailed)
	case r.Late+r.Expired > 0:
		return exit(exitFailed, "%s missed the deadline; 'reknock delivery replay --force' sends one all the same", deliveries(r.Late+r.Expired))
	case len(refusals(r)) > 0:
		return exit(exitFailed, "%s", strings.Join(refusals(r), ", and "))
	case r.Selected == 0:
		return errNoneDead
	}
	return nil
}
