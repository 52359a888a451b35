package sqlite

import (
	"strconv"
	"testing"

	"github.com/reknock/reknock/internal/rules/delivery"
)

func TestAFullFilterHasAllOfItsDigestsAndFewOthers(t *testing.T) {
	const n = 20_000
	key := func(i int) digestKey { return keyOf(delivery.EventDigest(strconv.Itoa(i))) }
	f := newFilter(n)
	for i := range n {
		f.add(key(i))
	}
	others := 0
	for i := range n {
		if !f.mayHave(key(i)) {
			t.Fatalf("digest %d is missing", i)
		} else if f.mayHave(key(n + i)) {
			others++
		}
	}
	if others > n/25 {
		t.Errorf("%d of %d others pass", others, n)
	}
}
