package main

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// These trials are of servers at rest.

// reknockMemory is read from the process that took the jobs in, as Redis's is, and a window after the last.
func (b *bench) reknockMemory(s stock) trial {
	return cleanly(func(ctx context.Context, c *cleanup) (float64, error) {
		n, err := b.startReknock(ctx, c, stock{})
		if err == nil {
			err = n.stock(ctx, s)
		}
		if err != nil {
			return 0, err
		}
		return b.memoryAtRest(ctx, n.process)
	})
}

func (b *bench) redisMemory(s stock) trial {
	return cleanly(func(ctx context.Context, c *cleanup) (float64, error) {
		redis, err := b.startRedis(c)
		if err != nil {
			return 0, err
		}
		if n, err := inNode(ctx, nodeOrder{System: "bullmq", Address: redis.address(), Delayed: s.delayed}); err != nil || int(n) != s.delayed {
			return 0, cmp.Or(err, fmt.Errorf("%.0f jobs are delayed, and not %d", n, s.delayed))
		}
		return b.memoryAtRest(ctx, redis)
	})
}

func (b *bench) memoryAtRest(ctx context.Context, p *process) (float64, error) {
	if err := sleep(ctx, b.window); err != nil {
		return 0, err
	}
	return p.residentMiB()
}

// idleCPU looks for a long while, since some chores come only once a minute.
func (b *bench) idleCPU(s stock) trial {
	return cleanly(func(ctx context.Context, c *cleanup) (float64, error) {
		n, err := b.startReknock(ctx, c, s)
		if err != nil {
			return 0, err
		}
		return rateOf(ctx, 6*b.window, func(context.Context) (hundredths int, _ error) {
			stat, err := n.stat()
			return int(stat.CPUTime() * 100), err
		})
	})
}

// startTime runs until the first event is accepted.
func (b *bench) startTime(s stock) trial {
	return cleanly(func(ctx context.Context, c *cleanup) (float64, error) {
		n, err := b.stockedNode(ctx, c, s)
		if err != nil {
			return 0, err
		}
		began := time.Now()
		if err = n.serve(); err == nil {
			err = n.publish(ctx, 0, payloads(1))
		}
		return time.Since(began).Seconds(), err
	})
}
