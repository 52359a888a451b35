package redrive_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/redrive"
)

func TestARateIsKeptHoweverLateTheTimers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, interval := range []time.Duration{50 * time.Microsecond, time.Second / 333, time.Second / 15, time.Second / 3, time.Hour} {
		for _, late := range []time.Duration{time.Millisecond, 20 * time.Millisecond, 5 * time.Second} {
			start := time.Unix(0, 0)
			r := redrive.Plan(redrive.Controls{Interval: interval}, limit.Selection, start)
			if _, err := r.Apply(start); err != nil {
				t.Fatal(err)
			}
			ahead := time.Duration(0) // of an even pace that saves nothing up
			now := start
			for last := start; r.Left() > 0; last, now = now, r.NextAt.Add(time.Duration(random.Int64N(int64(late)))) {
				n := r.Allowance(redrive.Tally{}, now)
				r.Took(n, 0, now)
				if ahead = max(ahead-now.Sub(last), 0) + time.Duration(n)*interval; n == 0 || ahead > 150*time.Millisecond+interval {
					t.Fatalf("one per %s, up to %s late: it released %d, and is %s ahead", interval, late, n, ahead)
				}
			}
			if took := now.Sub(start); late < time.Second && took > limit.Selection*interval/50*51 {
				t.Errorf("one per %s, up to %s late, took %s", interval, late, took)
			}
		}
	}
}

func TestAWatchedRedriveWidensAsItSucceeds(t *testing.T) {
	for standing, want := range map[redrive.Standing][]int{
		"delivered":       {10, 20, 40, 80, 160, 320, 640, 1000, 1000},
		"obsolete":        {10, 10, 10, 10, 10, 10, 10, 10, 10}, // which proves nothing
		"failed,stumbled": {10, 10, 10, 10, 10, 10, 10, 10, 10}, // and is tolerated here
	} {
		now := time.Unix(0, 0)
		r := redrive.Plan(redrive.Controls{StopIfFailing: new(1.0)}, limit.Selection, now)
		if _, err := r.Apply(now); err != nil {
			t.Fatal(err)
		}
		var tally redrive.Tally
		var rounds []int
		for range want {
			r.Review(tally, now)
			n := r.Allowance(tally, now)
			r.Took(n, 0, now)
			tally.Add(standing, n)
			rounds = append(rounds, n)
		}
		if !slices.Equal(rounds, want) {
			t.Errorf("while all are %s, it releases %v", standing, rounds)
		}
	}
}
