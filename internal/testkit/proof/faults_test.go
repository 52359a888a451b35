package proof

import (
	"maps"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/reknock/reknock/internal/testkit/proof/disk"
)

// worst has the highest rate of each fault, per chance that it gets.
var worst = map[string]float64{
	"lost request": 0.05, "lost reply": 0.1, "stalled request": 0.02, "duplicate call": 0.1,
	"failed write": 0.002, "failed flush": 0.03, "stalled flush": 0.004,
}

// drawRates leaves some faults out of each run, since one can hide what another would show.
func drawRates(dice *rand.Rand) map[string]float64 {
	rates := map[string]float64{}
	for _, fault := range slices.Sorted(maps.Keys(worst)) {
		rates[fault] = worst[fault] * []float64{0, 0.2, 1}[dice.IntN(3)]
	}
	return rates
}

func (s *simulation) strikes(dice *rand.Rand, fault string) bool {
	struck := dice.Float64() < s.rates[fault] && s.troubled.Load()
	if struck {
		s.note(fault)
	}
	return struck
}

func (s *simulation) note(fault string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[fault]++
}

func (s *simulation) count(faults ...string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, fault := range faults {
		n += s.faults[fault]
	}
	return n
}

func (s *simulation) diskOp(op disk.Op) error {
	switch {
	case op == disk.Write && s.diskFull.Load():
		return syscall.ENOSPC
	case op == disk.Write && s.strikes(s.diskDice, "failed write"):
		return syscall.EIO
	case op == disk.Write:
		return nil
	case s.strikes(s.diskDice, "stalled flush"):
		pause(s.diskDice, 4*time.Second)
	}
	s.flushing.Ring()
	if pause(s.dice("flush"), 8*time.Millisecond); s.strikes(s.dice("flushed"), "failed flush") {
		return syscall.EIO
	}
	return nil
}

// rage does what happens to a machine, for about so long, and leaves a server running.
func (s *simulation) rage(span time.Duration) {
	dice := s.dice("rage")
	for end := time.Now().Add(span); time.Now().Before(end); {
		// A short pause has one fault strike while the last is still being got over.
		pause(dice, []time.Duration{time.Second, 6 * time.Second}[dice.IntN(2)])
		fault := []string{"kill", "kill", "power cut", "power cut", "restart", "full disk"}[dice.IntN(6)]
		s.note(fault)
		s.strike(fault, dice)
		for s.running.Load() == nil {
			pause(dice, []time.Duration{200 * time.Millisecond, 200 * time.Millisecond, 3 * time.Second}[dice.IntN(3)])
			s.startUnlessFailing()
		}
	}
}

func (s *simulation) strike(fault string, dice *rand.Rand) {
	if dice.IntN(2) == 0 {
		s.awaitFlush()
	}
	switch fault {
	case "kill":
		s.kill(s.disk.AfterKill())
	case "power cut":
		s.kill(s.disk.AfterPowerCut(dice))
	case "restart":
		s.stop()
	case "full disk":
		s.diskFull.Store(true)
		pause(dice, 3*time.Second)
		s.diskFull.Store(false)
	}
}

// awaitFlush returns in the middle of one, when a commit is written and its fate is open.
func (s *simulation) awaitFlush() {
	select {
	case <-s.flushing: // it is over by now
	default:
	}
	<-s.flushing
	time.Sleep(time.Nanosecond)
}
