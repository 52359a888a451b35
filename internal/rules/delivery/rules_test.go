package delivery_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	. "github.com/reknock/reknock/internal/rules/delivery"
)

func TestWhyDeliveriesDie(t *testing.T) {
	hold, brief := policy, policy
	hold.HoldUnknown = true
	brief.GiveUpAfter = 5 * time.Second
	for _, c := range []struct {
		policy   Policy
		timeline string
		want     Reason
	}{
		{policy, "claim permanent", DeadPermanent},
		{policy, "claim nack claim unavailable claim nack", DeadAttemptsSpent},
		{policy, "claim lose claim lose claim lose", DeadAttemptsSpent},
		{policy, "claim nack claim nack claim throttled claim release claim throttled", ""},
		{policy, "claim permanent redrive claim nack claim nack", ""},
		{policy, "claim unknown", ""},
		{hold, "claim unknown", DeadOutcomeUnknown},
		{hold, "claim lose", DeadOutcomeUnknown},
		{hold, "claim unknown redrive claim nack", ""},
		{brief, "claim throttled", ""},
		{brief, "claim throttled claim throttled", DeadGaveUp},
		{brief, "claim throttled claim throttled redrive claim throttled", ""},
	} {
		if got := born(c.policy).must(t, c.timeline).Reason; got != c.want {
			t.Errorf("%s: dead for %q, want %q", c.timeline, got, c.want)
		}
	}
}

func TestGiveUpAfterSparesWorkThatOnlyWaits(t *testing.T) {
	l := born(policy)
	l.now = l.now.Add(48 * time.Hour)
	l.must(t, "claim nack")
	l.now = l.now.Add(48 * time.Hour)
	if l.must(t, "claim release"); l.Reason != DeadGaveUp {
		t.Errorf("a release long after the first attempt left it %s", l.State)
	}
}

func TestRetryAfterIsAFloor(t *testing.T) {
	for after, want := range map[time.Duration]time.Duration{time.Second: 2 * time.Second, time.Hour: time.Hour} {
		l := born(policy).must(t, "claim")
		if err := l.nack(Failure{Kind: Transient, RetryAfter: after}); err != nil || l.DueAt.Sub(t0) != want {
			t.Errorf("Retry-After %s: waits %s (%v), want %s", after, l.DueAt.Sub(t0), err, want)
		}
	}
}

func TestOverridesByClass(t *testing.T) {
	p := policy
	p.ByClass = map[string]Override{
		"http_404":      {Kind: Permanent},
		"http_400":      {Kind: Transient},
		"once":          {Retry: Retry{MaxAttempts: 1}},
		"slow":          {Retry: Retry{Base: time.Hour}},
		"quick":         {Retry: Retry{Max: time.Second}},
		"lease_expired": {Kind: Permanent},
	}
	for _, c := range []struct {
		failure Failure
		dead    Reason
		wait    time.Duration
	}{
		{Failure{Kind: Unavailable, Class: "http_404"}, DeadPermanent, 0},
		{Failure{Kind: Permanent, Class: "http_400"}, "", 2 * time.Second},
		{Failure{Kind: Transient, Class: "once"}, DeadAttemptsSpent, 0},
		{Failure{Kind: Transient, Class: "slow"}, "", time.Hour},
		{Failure{Kind: Transient, Class: "quick"}, "", time.Second},
		{Failure{Kind: Transient, Class: "other"}, "", 2 * time.Second},
	} {
		l := born(p).must(t, "claim")
		if err := l.nack(c.failure); err != nil || l.Reason != c.dead || c.dead == "" && l.DueAt.Sub(t0) != c.wait {
			t.Errorf("%s: %s %q, due %s (%v)", c.failure.Class, l.State, l.Reason, l.DueAt, err)
		}
	}
	if l := born(p).must(t, "claim lose"); l.Reason != DeadPermanent || l.History[0].Outcome != OutcomeLeaseExpired {
		t.Errorf("a lost lease: %s, %+v", l.State, l.History)
	}
}

func TestAttemptsFitBeforeTheDeadline(t *testing.T) {
	l := born(policy)
	l.Deadline = t0.Add(3 * time.Second)
	if l.must(t, "claim nack claim nack claim"); l.now != t0.Add(2*time.Second) {
		t.Errorf("the last attempt began at +%s", l.now.Sub(t0))
	}

	l = born(policy).must(t, "claim")
	l.Deadline = t0.Add(time.Minute)
	if err := l.nack(Failure{Kind: Throttled, RetryAfter: time.Hour}); err != nil || l.State != Expired {
		t.Errorf("a Retry-After beyond the deadline: %s (%v)", l.State, err)
	}
}

func TestTimeoutCapsHeartbeats(t *testing.T) {
	l := born(policy).must(t, "claim")
	l.now = t0.Add(policy.Timeout - time.Second)
	if l.must(t, "extend"); l.LeaseUntil != t0.Add(policy.Timeout) {
		t.Errorf("leased until %s", l.LeaseUntil)
	}
	l.now = l.LeaseUntil
	if got := l.verdict("extend"); got != "stale" {
		t.Errorf("a heartbeat at the timeout: %s", got)
	}
}

func TestLateAcksShowInTheHistory(t *testing.T) {
	l := born(policy).must(t, "claim lose")
	first := l.receipt
	l.must(t, "claim")
	for _, wantChange := range []bool{true, false} {
		if changed, err := l.Ack(first, OutcomeDelivered, "", l.now); changed != wantChange || !errors.Is(err, ErrStaleReceipt) {
			t.Fatalf("a stale ack: changed %v, %v", changed, err)
		}
	}
	if a := l.History[0]; l.State != Leased || !a.LateAck || a.Outcome != OutcomeLeaseExpired {
		t.Errorf("after losing: %s, %+v", l.State, a)
	}
	if a := l.must(t, "lose ack").History[1]; !a.LateAck || a.Outcome != OutcomeDelivered {
		t.Errorf("after winning: %+v", a)
	}
}

func TestAReceiptNeedsItsToken(t *testing.T) {
	l := born(policy).must(t, "claim")
	l.receipt.Token++
	if got := l.verdict("ack"); got != "stale" || l.History[0].LateAck {
		t.Errorf("got %s, %+v", got, l.History)
	}
}

func TestHistoryKeepsTheNewest(t *testing.T) {
	l := born(policy).must(t, strings.Repeat("claim release ", 250))
	if len(l.History) != limit.History || l.History[0].Number != 151 || l.Receipt().Attempt != 250 {
		t.Errorf("%d entries from attempt %d", len(l.History), l.History[0].Number)
	}
}

func TestKeyNeverChanges(t *testing.T) {
	// Providers hold on to keys: a new derivation would repeat effects across an upgrade.
	d := Delivery{EventID: "shipment:42/v3", Queue: "sms"}
	if got, want := d.Key(), "key_xXx4kxEY8dEXG3q-ZDa6XzLTXj95ugWd"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestJunkIsNoReceipt(t *testing.T) {
	for _, s := range []string{"", "junk", "dlv_1.1", "1.1.a", "dlv_01.1.a", "dlv_-1.1.a", "dlv_1.x.a", "dlv_1.1.a.b"} {
		if r, ok := ParseReceipt(s); ok {
			t.Errorf("%q read as %+v", s, r)
		}
	}
}

func TestAWorkerThatHasGivenUpLateCannotAck(t *testing.T) {
	for _, step := range []string{"nack", "release"} {
		l := born(policy).must(t, "claim lose")
		if got := l.verdict(step) + " " + l.verdict("ack"); got != "stale stale" || l.State != Retrying || !l.LastAttempt().LateAck {
			t.Errorf("a late %s, and an ack: %s, and it is %+v", step, got, l.Delivery)
		}
		if got := l.must(t, "claim").verdict("ack"); got != "delivered" {
			t.Errorf("the ack of the next attempt: %s", got)
		}
	}
}
