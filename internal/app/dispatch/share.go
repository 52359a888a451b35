package dispatch

import "sync"

// livePerYielding is how many leases live work may have for each one that redriven work gets,
// while both are due. Without a share, a queue that is never empty would never finish a redrive.
const livePerYielding = 9

// shares counts the leases that have gone ahead of a queue's yielding work, while some is due.
type shares struct {
	mu    sync.Mutex
	ahead map[string]int
}

// owed is how many leases of the queue's next claim go to work that yields.
func (s *shares) owed(queue string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ahead[queue] / livePerYielding
}

func (s *shares) count(queue string, c Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !c.yieldingDue {
		delete(s.ahead, queue)
		return
	}
	s.ahead[queue] = max(s.ahead[queue]+len(c.Leases)-c.yielding*(1+livePerYielding), 0)
}
