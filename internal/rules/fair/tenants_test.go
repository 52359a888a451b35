package fair

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestAFewSlotsAreNotDivided(t *testing.T) {
	for all := 1; all < fewSlots; all++ {
		var ts Tenants
		for held := range all {
			if ts.More("a", all, all-held, nil, start) == 0 {
				t.Errorf("a tenant stops at %d of %d", held, all)
			}
			ts.Begin([]string{"a"}, start)
		}
	}
}

func TestATenantHasItsTurnAtASlotThatIsStillCountedAsTaken(t *testing.T) {
	var ts Tenants
	ts.Begin([]string{"a", "b"}, start)
	if more := ts.More("a", 2, 0, nil, start); more != 1 {
		t.Errorf("it may add %d", more)
	}
}

func TestOnlyATenantWithoutAnswersIsKnownToHang(t *testing.T) {
	var ts Tenants
	calls, timeout := ts.Begin([]string{"hung", "mixed", "mixed", "refused", ""}, start), start.Add(time.Minute)
	ts.End(calls[1], true, start.Add(time.Second))
	ts.End(calls[3], false, start.Add(time.Millisecond))
	for _, i := range []int{0, 2, 4} {
		ts.End(calls[i], false, timeout)
	}
	for name, want := range map[string]int{"hung": 16, "mixed": 32, "refused": 32, "": 32} {
		if more := ts.More(name, 64, 64, nil, timeout); more != want {
			t.Errorf("%q may add %d, and not %d", name, more, want)
		}
	}
	retrials := ts.Begin(slices.Repeat([]string{"hung"}, 10), timeout)
	if more := ts.More("hung", 64, 50, map[string]int{"hung": 3, "mixed": 1}, timeout); more != 3 {
		t.Errorf("with 13 of its 16, it may add %d", more)
	}
	ts.End(retrials[0], true, timeout)
	if more := ts.More("hung", 64, 55, nil, timeout); more != 23 {
		t.Errorf("after an answer it may add %d", more)
	}
}

func TestIdleTenantsAreForgotten(t *testing.T) {
	var ts Tenants
	for i := range 100 {
		ts.End(ts.Begin([]string{fmt.Sprint(i)}, start)[0], i%2 == 0, start.Add(time.Minute))
	}
	ts.Begin([]string{"busy"}, start.Add(time.Hour))
	if len(ts.byName) != 1 || ts.Holders() != 1 {
		t.Errorf("%d are remembered, and %d hold a slot", len(ts.byName), ts.Holders())
	}
}
