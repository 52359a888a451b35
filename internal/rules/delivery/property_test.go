package delivery_test

import (
	"errors"
	"flag"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reknock/reknock/internal/base/limit"
	. "github.com/reknock/reknock/internal/rules/delivery"
)

func TestMain(m *testing.M) {
	// Defaults only: -rapid.seed on the command line explores further.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func millis(t *rapid.T, name string, low, high time.Duration) time.Duration {
	return time.Duration(rapid.Int64Range(low.Milliseconds(), high.Milliseconds()).Draw(t, name)) * time.Millisecond
}

func TestBackoffStaysInTheUpperHalfOfItsCeiling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := Retry{Base: millis(t, "base", time.Millisecond, limit.Delay)}
		r.Max = millis(t, "max", r.Base, limit.Delay)
		jitter := rapid.Float64Range(0, 0.999999).Draw(t, "jitter")
		ceiling := r.Base
		for n := 1; n <= 400; n++ {
			if wait := r.Backoff(n, jitter); wait <= 0 || wait < ceiling/2 || wait > ceiling || wait%time.Millisecond != 0 {
				t.Fatalf("wait %d is %s under a ceiling of %s", n, wait, ceiling)
			}
			ceiling = min(2*ceiling, r.Max)
		}
	})
}

func TestReceiptsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Receipt{
			Delivery: ID(rapid.Int64Min(1).Draw(t, "id")),
			Attempt:  rapid.IntMin(1).Draw(t, "attempt"),
			Token:    rapid.Uint64().Draw(t, "token"),
		}
		if got, ok := ParseReceipt(want.String()); !ok || got != want {
			t.Fatalf("%s read as %+v", want, got)
		}
	})
}

var anyStep = rapid.SampledFrom([]string{
	"claim", "claim", "claim", "claim", "nack", "lose", "throttled", "unavailable", "permanent", "unknown", "release",
	"extend", "ack", "obsolete", "pause", "resume", "cancel", "abandon", "redrive", "replay", "force", "dismiss",
	"resolve", "deadline", "correct", "rekey", "erase", "auto", "auto", "replace", "reschedule", "receive", "receive", "hide", "show",
})

func anyPolicy(t *rapid.T) Policy {
	p := policy
	p.MaxAttempts = rapid.IntRange(1, 5).Draw(t, "max_attempts")
	p.MaxRedrives = rapid.IntRange(0, 3).Draw(t, "max_redrives")
	p.GiveUpAfter = millis(t, "give_up_after", time.Second, time.Hour)
	p.HoldUnknown = rapid.Bool().Draw(t, "hold")
	p.Auto = Auto{Classes: []string{"", "lease_expired"}, Max: rapid.IntRange(0, 2).Draw(t, "auto")}
	return p
}

func TestAnyTimelineKeepsThePromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := born(anyPolicy(t))
		var void []Receipt
		for _, step := range rapid.SliceOfN(anyStep, 20, 200).Draw(t, "steps") {
			before, receipt := l.snapshot(), l.receipt
			_ = l.do(step) // refusals are part of any timeline
			if l.receipt != receipt {
				void = append(void, receipt)
			}
			checkShape(t, &l.Delivery)
			checkStep(t, step, &before, l)
			checkVoid(t, l, void)
		}
	})
}

func checkShape(t *rapid.T, d *Delivery) {
	if flaws := d.Flaws(); len(flaws) > 0 || len(d.History) != min(d.Attempts, limit.History) {
		t.Fatalf("it breaks %q, or lacks an attempt in its history: %+v", flaws, d)
	}
}

func checkStep(t *rapid.T, step string, before *Delivery, l *life) {
	done := before.State == Delivered || before.State == Obsolete
	retried := before.State == Leased && l.State == Retrying
	charged := l.Budget.Spent > before.Budget.Spent
	for rule, holds := range map[string]bool{
		"an ack is final": !done || l.State == before.State || step == "force",
		"only a lost lease is acked late": step != "ack" || l.State == before.State || before.State == Leased ||
			before.LastAttempt().Outcome == OutcomeLeaseExpired,
		"a held outcome is not paused":         step != "unknown" || !l.policy.HoldUnknown || before.State != Leased || !l.State.Live(),
		"replaced work is not sent again":      step != "replace" && before.Noted != Obsolete || l.State == Leased || l.State.Settled(),
		"only what was replaced says by which": l.SupersededBy == "" || l.State == Leased || l.Reason == ObsoleteSuperseded,
		"attempts never restart":               l.Attempts >= before.Attempts,
		"maybe_sent is never undone":           l.MaybeSent || !before.MaybeSent,
		"automatic redrives are narrow": l.AutoRedrives == before.AutoRedrives || l.AutoRedrives <= l.policy.Auto.Max &&
			l.Redrives == before.Redrives && (before.Reason == DeadAttemptsSpent || before.Reason == DeadGaveUp),
		"the key stays":        l.Key() == before.Key() || step == "rekey" && !l.MaybeSent && l.Had(before.Key()),
		"attempts are bounded": !retried || !charged || l.Budget.Spent < l.policy.MaxAttempts,
		"retries are bounded":  !retried || l.DueAt.Sub(l.Budget.Since) <= l.policy.GiveUpAfter,
		"redrives are bounded": l.Redrives == before.Redrives || l.Redrives <= l.policy.MaxRedrives || step == "force",
	} {
		if !holds {
			t.Fatalf("%s broke: %s: %+v, then %+v", step, rule, before, l.Delivery)
		}
	}
}

func checkVoid(t *rapid.T, l *life, void []Receipt) {
	for _, receipt := range void {
		for _, step := range []string{"ack", "nack", "release", "extend", "hide", "show"} {
			stale := life{l.snapshot(), l.policy, l.now, receipt}
			if got := stale.verdict(step); got != "stale" || stale.State != l.State {
				t.Fatalf("%s with the void receipt %s: %s", step, receipt, got)
			}
		}
	}
}
