package store

import (
	"cmp"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/testkit/storetest"
)

func TestWhoWaitsForAQueueReadsTheClockAfterwards(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		s := open(t, Options{Location: db})
		var now time.Time
		for name, wait := range map[string]func() error{
			"a command": func() error {
				return s.Do(t.Context(), Claiming, Size{}, steps{keys: Keys{Queues: []string{"q"}}, plan: func(set *WorkingSet) { now = set.Now }})
			},
			"a change": func() error {
				return write(t.Context(), s, func(tx *Tx) error {
					defer func() { now = tx.Now }()
					return tx.LockQueues("q")
				})
			},
		} {
			if released := holdQueueAgainst(t, s, wait); now.Before(released) {
				t.Errorf("%s has the time %v, and waited until %v", name, now, released)
			}
		}
	})
}

// holdQueueAgainst keeps q locked until wait has been blocked for more than a step of the clock, and returns that time.
func holdQueueAgainst(t *testing.T, s *Store, wait func() error) (released time.Time) {
	t.Helper()
	ended := make(chan error, 1)
	must(t, write(t.Context(), s, func(tx *Tx) error {
		err := tx.LockQueues("q")
		go func() { ended <- wait() }()
		err = cmp.Or(err, awaitWaiter(tx, ended))
		for blockedAt := time.Now(); err == nil && !released.After(blockedAt); released = tx.conn.Now() {
			err = cmp.Or(tx.conn.ReadClock(), tx.conn.Send())
		}
		return err
	}))
	must(t, <-ended)
	return released
}
