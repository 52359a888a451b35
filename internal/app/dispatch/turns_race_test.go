package dispatch

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestANodeThatLostARaceForASlotPutsOffOnlyTheNewsOfOtherNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		turns := newTurns(func(string) bool { calls.Add(1); return true })
		refused := func() { turns.report("q", turns.ticket("q"), Claim{heldBy: "p"}) }
		wantCalls := func(when string, want int64) {
			t.Helper()
			if synctest.Wait(); calls.Load() != want {
				t.Fatalf("%s the queue had been called %d times, not %d", when, calls.Load(), want)
			}
		}
		refused()
		turns.hear("p", true)
		wantCalls("after the first news", 1)
		refused()
		turns.hear("p", true)
		wantCalls("after a lost race", 1)
		turns.hear("p", false)
		wantCalls("after its own node's news", 2)
		refused()
		time.Sleep(raceRest)
		wantCalls("after the rest", 3)
	})
}
