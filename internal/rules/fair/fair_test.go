package fair

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// claim takes n leases as a server does: it knows the flows by their stored places alone.
func claim(flows []*Flow, lead *Lead, n int, now time.Time) (served []*Flow) {
	t := &Turns{Lead: *lead}
	for _, f := range slices.SortedFunc(slices.Values(flows), Compare) {
		t.Add(f)
	}
	for range n {
		f := t.Next(func(*Flow) Supply { return AtHand })
		t.Took(f, now)
		served = append(served, f)
	}
	*lead = t.Lead
	return served
}

func names(flows []*Flow) (all string) {
	for _, f := range flows {
		all += f.Tenant
	}
	return all
}

func TestEachLowerTierHasOneLeaseInTenOfWhatIsLeft(t *testing.T) {
	flows := []*Flow{{Tier: First, Tenant: "a", Weight: 1}, {Tier: Usual, Tenant: "b", Weight: 1}, {Tier: Yielding, Tenant: "c", Weight: 1}}
	got := names(claim(flows, &Lead{}, 100, start))
	if want := strings.Repeat("aaaaaaaaab", 9) + "aaaaaaaaac"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestATierThatWasAloneOwesNothing(t *testing.T) {
	usual, lead := &Flow{Tier: Usual, Tenant: "a", Weight: 1}, Lead{}
	claim([]*Flow{usual}, &lead, 50, start)
	if got := names(claim([]*Flow{usual, {Tier: Last, Tenant: "b", Weight: 1}}, &lead, 10, start)); got != "aaaaaaaaab" {
		t.Errorf("got %s", got)
	}
}

func TestTenantsStayWithinATurnOfTheirSharesHoweverClaimsAreCut(t *testing.T) {
	for seed := range uint64(200) {
		dice, now, had := rand.New(rand.NewPCG(seed, 0)), start, map[*Flow]int{}
		flows := make([]*Flow, 2+dice.IntN(6))
		for i := range flows {
			flows[i] = &Flow{Tier: Usual, Tenant: fmt.Sprint(i), Weight: 1 + dice.IntN(4), Place: Place{At: start}}
		}
		for range 100 {
			now = now.Add(time.Duration(dice.IntN(2)) * time.Millisecond)
			for _, f := range claim(flows, &Lead{}, 1+dice.IntN(int(1+seed%20)), now) {
				had[f]++
			}
		}
		rounds := func(f *Flow) int { return had[f] / f.Weight }
		byRounds := func(a, b *Flow) int { return rounds(a) - rounds(b) }
		if most, least := rounds(slices.MaxFunc(flows, byRounds)), rounds(slices.MinFunc(flows, byRounds)); most-least > 1 {
			t.Fatalf("seed %d: one has had %d turns, and another %d", seed, most, least)
		}
	}
}

func TestSharesAreWhatTheTurnsWillGive(t *testing.T) {
	a, b, low := &Flow{Tier: Usual, Tenant: "a", Weight: 3}, &Flow{Tier: Usual, Tenant: "b", Weight: 1}, &Flow{Tier: Last, Weight: 1}
	turns := &Turns{}
	for _, f := range []*Flow{a, b, low} {
		turns.Add(f)
	}
	most := func(f *Flow) int { return map[*Flow]int{a: 100, b: 2, low: 100}[f] }
	if shares := turns.Shares(20, most); shares[a] != 16 || shares[b] != 2 || shares[low] != 2 || a.Place != (Place{}) {
		t.Errorf("a, b and low get %d, %d and %d", shares[a], shares[b], shares[low])
	}
	turns.Partial(Usual)
	if shares := turns.Shares(20, most); shares[a] != 3 || shares[b] != 1 || shares[low] != 0 {
		t.Errorf("with others missing, a, b and low get %d, %d and %d", shares[a], shares[b], shares[low])
	}
}

func TestARingKeepsThePlacesOfThoseWhoCannotGo(t *testing.T) {
	var r Ring[string]
	for _, name := range []string{"a", "b", "c", "a"} {
		r.Join(name)
	}
	second, _ := r.FirstThat(func(name string) bool { return name != "a" })
	r.Served(second)
	var order string
	for ; r.Len() > 0; r.Leave(r.First()) {
		order += r.First()
	}
	if order != "acb" || r.Has("a") {
		t.Errorf("the order is %s", order)
	}
}
