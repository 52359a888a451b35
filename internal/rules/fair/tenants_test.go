package fair

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

const timeout = 15 * time.Second

// hang has one call of each tenant time out, and returns when that was.
func hang(ts *Tenants, from time.Time, names ...string) time.Time {
	for _, c := range ts.Begin(names, from) {
		ts.End(c, false, from.Add(timeout))
	}
	return from.Add(timeout)
}

func wantShare(t *testing.T, got, want Share) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAFewSlotsAreNotDivided(t *testing.T) {
	for all := 1; all < fewSlots; all++ {
		var ts Tenants
		for held := range all {
			if ts.Share(Demand{Tenant: "a"}, all, all-held, start).More == 0 {
				t.Errorf("a tenant stops at %d of %d", held, all)
			}
			ts.Begin([]string{"a"}, start)
		}
	}
}

func TestATenantHasItsTurnAtASlotThatIsStillCountedAsTaken(t *testing.T) {
	var ts Tenants
	ts.Begin([]string{"a", "b"}, start)
	wantShare(t, ts.Share(Demand{Tenant: "a"}, 2, 0, start), Share{More: 1})
}

func TestOnlyATenantWithoutAnswersIsKnownToHang(t *testing.T) {
	var ts Tenants
	calls, now := ts.Begin([]string{"hung", "mixed", "mixed", "refused", ""}, start), start.Add(timeout)
	ts.End(calls[1], true, start.Add(time.Second))
	ts.End(calls[3], false, start.Add(time.Millisecond))
	for _, i := range []int{0, 2, 4} {
		ts.End(calls[i], false, now)
	}
	for name, want := range map[string]int{"hung": 8, "mixed": 32, "refused": 32, "": 32} {
		wantShare(t, ts.Share(Demand{Tenant: name}, 64, 64, now), Share{More: want})
	}
	wantShare(t, ts.Share(Demand{Tenant: "hung", Well: true}, 64, 64, now), Share{More: 32})
}

func TestATenantThatHasHungOnceGoesAheadOfThoseThatKeepHanging(t *testing.T) {
	var ts Tenants
	now := hang(&ts, hang(&ts, start, "a", "b"), "a", "b", "once", "once")
	calls := ts.Begin(slices.Repeat([]string{"a"}, 12), now)
	granted := map[string]int{"a": 4, "well": 5}
	wantShare(t, ts.Share(Demand{Tenant: "b", Granted: granted}, 64, 43, now), Share{Aside: shortestAside})
	wantShare(t, ts.Share(Demand{Tenant: "once", Granted: granted}, 64, 43, now), Share{More: 8})
	ts.End(calls[0], true, now)
	wantShare(t, ts.Share(Demand{Tenant: "a"}, 64, 53, now), Share{More: 21})
}

func TestTenantsThatHangAreRememberedWhileTheyAskAndNoLonger(t *testing.T) {
	var ts Tenants
	names := make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprint(i)
	}
	now := hang(&ts, start, names...)
	ts.Begin(names[:16], now)
	wantShare(t, ts.Share(Demand{Tenant: "999"}, 64, 48, now), Share{Aside: 20 * time.Second})
	for range 20 {
		now = now.Add(longestAside)
		ts.Begin(nil, now)
		if share := ts.Share(Demand{Tenant: "999"}, 64, 48, now); share.More > 0 {
			t.Fatalf("after %s it is taken for new", now.Sub(start))
		}
	}
	if len(ts.byName) != 17 || ts.Holders() != 16 {
		t.Errorf("%d are remembered, and %d hold a slot", len(ts.byName), ts.Holders())
	}
}
