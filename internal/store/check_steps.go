package store

import (
	"context"
	"sync"
	"sync/atomic"
)

// checkStep looks for flaws that no commit may leave. So the steps of one check need not see the same moment.
type checkStep func(*Snapshot, *Flaws) error

// runSteps shares the steps with a second connection, if one can see the store. It reports as if they had run in turn, up to the first error.
func (s *Snapshot) runSteps(ctx context.Context, steps []checkStep, progress func(done, total int)) (all Flaws, _ error) {
	found, errs := make([]Flaws, len(steps)), make([]error, len(steps))
	var taken, done atomic.Int64
	work := func(s *Snapshot, report func(done, total int)) {
		for i := int(taken.Add(1)) - 1; i < len(steps); i = int(taken.Add(1)) - 1 {
			report(int(done.Load()), len(steps))
			if errs[i] = steps[i](s, &found[i]); errs[i] != nil {
				taken.Add(int64(len(steps)))
			}
			done.Add(1)
		}
	}
	var helper sync.WaitGroup
	if s.reopen != "" {
		helper.Go(func() {
			// If it cannot connect, all steps are left to the first connection.
			_ = Inspect(ctx, s.reopen, func(second *Snapshot) error {
				work(second, func(int, int) {})
				return nil
			})
		})
	}
	work(s, progress)
	helper.Wait()

	for i := range steps {
		for _, flaw := range found[i] {
			all.merge(flaw)
		}
		if errs[i] != nil {
			return all, errs[i]
		}
	}
	return all, nil
}
