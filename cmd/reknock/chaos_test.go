package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/testkit/proof/cast"
	"github.com/reknock/reknock/internal/testkit/proof/checker"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

var rounds = flag.Int("rounds", 1, "how often each test of random kills is played; a round has ten")

func TestRandomKillsBreakNoPromise(t *testing.T) {
	inRounds(t, func(r *round) {
		r.stage = newStage(r.t, r.seed, storetest.SQLite.New(r.t), 1)
		r.suffer(r.kills())
	})
}

func TestThreeNodesBreakNoPromiseWhilePostgreSQLFails(t *testing.T) {
	inRounds(t, func(r *round) {
		pair := storetest.StartPair(r.t)
		r.stage = newStage(r.t, r.seed, pair.Location(), 3)
		cut := func(s *storetest.Server) mishap {
			return mishap{"connections cut", func() {
				storetest.Exec(r.t, s.URL(), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'reknock'`)
			}}
		}
		crash := mishap{"database crashed", func() { pair.Primary.Stop(); pair.Primary.Start(r.t) }}
		kills := r.kills()
		r.suffer(append(kills[:8:8], cut(pair.Primary), cut(pair.Primary), crash))
		r.suffer([]mishap{{"failover", func() {
			pair.Standby.Stop() // so that it lacks whatever the primary goes on to commit alone
			time.Sleep(time.Second)
			pair.Primary.Stop()
			pair.Standby.Start(r.t)
			pair.Promote(r.t)
		}}})
		r.suffer(append(kills[8:], cut(pair.Standby)))
	})
}

type mishap struct {
	name   string
	strike func()
}

// round is one play on a new store. Its seed decides the settings and the order of mishaps, and the machine the rest.
type round struct {
	*stage
	t      *testing.T
	seed   uint64
	dice   *rand.Rand
	struck []string
}

func inRounds(t *testing.T, play func(*round)) {
	t.Parallel()
	var mu sync.Mutex
	var figures checker.Figures
	mishaps := map[string]int{}
	t.Cleanup(func() { t.Logf("%+v, under %v", figures, mishaps) })
	for seed := range uint64(*rounds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := &round{t: t, seed: seed, dice: rand.New(rand.NewPCG(seed, 0))}
			play(r)
			found := r.judge()
			mu.Lock()
			defer mu.Unlock()
			figures.Add(found)
			for _, name := range r.struck {
				mishaps[name]++
			}
		})
	}
}

func (r *round) kills() []mishap {
	server := mishap{"server killed", func() {
		n := r.nodes[r.dice.IntN(len(r.nodes))]
		n.kill()
		n.start()
	}}
	worker := mishap{"worker killed", func() {
		queue := []string{cast.Email, cast.SMS}[r.dice.IntN(2)]
		r.workers[queue].kill()
		r.hire(queue)
	}}
	return slices.Repeat([]mishap{server, worker, server, worker, server}, 2)
}

// suffer has each mishap strike while a request is under way.
func (r *round) suffer(mishaps []mishap) {
	for _, i := range r.dice.Perm(len(mishaps)) {
		r.pause(1500 * time.Millisecond)
		<-r.sent // that one may be long over
		<-r.sent
		r.pause(3 * time.Millisecond)
		mishaps[i].strike()
		r.struck = append(r.struck, mishaps[i].name)
	}
}

func (r *round) pause(most time.Duration) { time.Sleep(time.Duration(r.dice.Int64N(int64(most)))) }
