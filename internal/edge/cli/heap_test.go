package cli

import "testing"

func TestMemoryIsGivenBackOnceAfterABurstAndNeverDuringOne(t *testing.T) {
	var b burst
	for i, tick := range []struct {
		allocatedMB uint64
		ends        bool
	}{{20, false}, {20, false}, {500, false}, {900, false}, {900, true}, {900, false}, {910, false}, {910, false}} {
		if ends := b.ends(tick.allocatedMB << 20); ends != tick.ends {
			t.Errorf("tick %d: the burst ends: %t", i, ends)
		}
	}
}
