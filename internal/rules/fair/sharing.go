package fair

// Sharing divides room, such as the slots for pushes, among takers that come and go. A taker must leave
// keep free for every take that it holds. So those whose calls hang leave room for one whose calls do not.
type Sharing struct{ take, keep, roundUp int }

// The ways to share.
var (
	// AmongTenants rounds up, since most queues have one busy tenant at a time, and a few slots are not worth dividing.
	AmongTenants   = Sharing{take: 7, keep: 1, roundUp: 7}
	AmongQueues    = Sharing{take: 3, keep: 1}
	AmongProviders = Sharing{take: 1, keep: 16}
	ByHalves       = Sharing{take: 1, keep: 1}
)

// More returns how much of what is free a taker may add to what it holds. It may be below zero.
func (s Sharing) More(free, held int) int {
	n := (free*s.take - held*s.keep + s.roundUp) / (s.take + s.keep)
	if held == 0 {
		return max(n, min(free, 1))
	}
	return n
}
