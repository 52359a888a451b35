package main

import (
	"context"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/testkit/sandbox"
)

func TestEachSystemCountsAJobOnceItIsHandled(t *testing.T) {
	if os.Getenv("REKNOCK_BIN") == "" {
		t.Skip("REKNOCK_BIN is not set; make test-bench sets it")
	}
	b := newBench(time.Second, 1)
	defer b.close()
	for name, system := range map[string]struct {
		open  opener
		needs []sandbox.Program
	}{
		largeStore:      {b.openReknock(stock{finished: 1, delayed: 10, queues: 2}), nil},
		heatTens:        {throughDoor(b.openReknock(stock{}), newNativeDoor), nil},
		sqsSDK:          {throughDoor(b.openReknock(stock{}), newSDKDoor), nil},
		reknockPostgres: {b.openReknockOnPostgres, []sandbox.Program{sandbox.Initdb}},
		riverQueue:      {b.openRiver(workload{}), []sandbox.Program{sandbox.Initdb}},
		rabbitMQ:        {b.openRabbitMQ, []sandbox.Program{sandbox.RabbitMQ}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, program := range system.needs {
				program.OrSkip(t)
			}
			var c cleanup
			defer c.run()
			q, err := system.open(t.Context(), &c)
			check(t, err)
			completeSome(t, q)
		})
	}
}

func completeSome(t *testing.T, q queue) {
	const jobs = 101
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	before, err := q.completed(ctx)
	check(t, err)
	check(t, q.publish(ctx, 0, payloads(1)))
	check(t, q.publish(ctx, 1, payloads(jobs-1)))
	if n, err := q.completed(ctx); n != before || err != nil {
		t.Fatalf("%d were completed before any was handled (%v)", n-before, err)
	}
	var handled atomic.Int64
	work := func(ctx context.Context) error { return q.work(ctx, func([]byte) { handled.Add(1) }) }
	_, err = under(ctx, []task{work}, func(ctx context.Context) (float64, error) { return 0, awaitCompleted(ctx, q, before+jobs) })
	if err != nil || handled.Load() != jobs {
		t.Errorf("%d were handled (%v)", handled.Load(), err)
	}
}
