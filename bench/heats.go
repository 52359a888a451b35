package main

import (
	"os"
	"slices"
	"time"
)

// bench is the settings of one call, and what its trials share.
type bench struct {
	window  time.Duration
	size    int
	program string
	other   *bench // runs another build of Reknock, or is nil

	machine  string
	versions map[string]string // of the peers that have run
	stores   map[stock]*stocked
}

func newBench(window time.Duration, size int) *bench {
	return &bench{window: window, size: size, program: os.Getenv("REKNOCK_BIN"), versions: map[string]string{}, stores: map[stock]*stocked{}}
}

// beside has another build of Reknock enter wherever this one does. It fills stores of its own, since its schema may differ.
func (b *bench) beside(program string) {
	b.other = newBench(b.window, b.size)
	b.other.program, b.other.versions = program, b.versions
}

func otherBuild(entrant string) string { return entrant + ", other build" }

var peers = []string{rabbitMQ, riverQueue, bullMQ, bareClient}

func (b *bench) heats() []heat {
	heats := b.ownHeats()
	if b.other == nil {
		return heats
	}
	for i, h := range b.other.ownHeats() {
		for _, e := range slices.Backward(h.entrants) { // each right behind its counterpart, so that both meet the same noise
			if at := slices.IndexFunc(heats[i].entrants, func(own entrant) bool { return own.name == e.name }); !slices.Contains(peers, e.name) {
				heats[i].entrants = slices.Insert(heats[i].entrants, at+1, entrant{otherBuild(e.name), e.run})
			}
		}
	}
	return heats
}

// The entrants. Plain Reknock is on SQLite, through the Go SDK.
const (
	reknock         = "Reknock"
	reknockNode     = "Reknock, Node.js"
	reknockPostgres = "Reknock on PostgreSQL"
	reknockIdle     = "Reknock, idle queues"
	rabbitMQ        = "RabbitMQ"
	riverQueue      = "River"
	bullMQ          = "BullMQ"
	bareClient      = "A bare client"
	emptyStore      = "empty"
	largeStore      = "large"
	hugeStore       = "huge"
)

// The heats.
const (
	heatA         = "A"
	heatB         = "B"
	heatC         = "C"
	heatPushes    = "Pushes"
	heatSustained = "B, sustained"
	heatMemory    = "Memory"
	heatIdle      = "Idle"
	heatStart     = "Start"
)

const perSecond = "a second"

func (b *bench) ownHeats() []heat {
	var (
		singly  = workload{Producers: 64, PerCall: 1, Window: b.window}
		batched = workload{Producers: 8, PerCall: 100, Window: b.window}
		steady  = workload{Rate: 200, Window: b.window}
		long    = workload{Producers: 8, PerCall: 100, Window: 6 * b.window}

		idle    = stock{queues: b.size / 100}
		waiting = stock{delayed: b.size / 2}
		large   = stock{finished: b.size, delayed: b.size}
		huge    = stock{finished: 10 * b.size, delayed: b.size}
	)
	return []heat{
		{heatA, perSecond, b.everyone(singly)},
		{heatB, perSecond, append(b.everyone(batched), entrant{reknockIdle, batched.on(b.openReknock(idle))})},
		{heatC, "ms", b.everyone(steady)},
		{heatPushes, perSecond, []entrant{{reknock, b.pushes}, {bareClient, b.posts}}},
		{heatSustained, perSecond, []entrant{
			{emptyStore, long.on(b.openReknock(stock{}))},
			{largeStore, long.on(b.openReknock(large))},
			{hugeStore, long.on(b.openReknock(huge))},
		}},
		{heatMemory, "MiB", []entrant{{reknock, b.reknockMemory(waiting)}, {bullMQ, b.redisMemory(waiting)}}},
		{heatIdle, "% of a core", []entrant{{reknock, b.idleCPU(idle)}}},
		{heatStart, "s", []entrant{{reknock, b.startTime(large)}}},
	}
}

func (b *bench) everyone(w workload) []entrant {
	return []entrant{
		{reknock, w.on(b.openReknock(stock{}))},
		{rabbitMQ, w.on(b.openRabbitMQ)},
		{reknockPostgres, w.on(b.openReknockOnPostgres)},
		{riverQueue, w.on(b.openRiver(w))},
		{reknockNode, b.reknockFromNode(w)},
		{bullMQ, b.bullMQ(w)},
	}
}

// goal holds a figure of Reknock's against another of the same heat, or without theirs against a bound.
type goal struct {
	title              string
	heat, ours, theirs string
	least, most        float64 // 0 for none
}

var goals = []goal{
	{"A against BullMQ, from Node.js", heatA, reknockNode, bullMQ, 1.5, 0},
	{"A against River", heatA, reknock, riverQueue, 3, 0},
	{"A on PostgreSQL against River", heatA, reknockPostgres, riverQueue, 1, 0},
	{"B against River", heatB, reknock, riverQueue, 1.5, 0},
	{"B against RabbitMQ", heatB, reknock, rabbitMQ, 1, 0},
	{"B on PostgreSQL against River", heatB, reknockPostgres, riverQueue, 1, 0},
	{"B beside idle queues", heatB, reknockIdle, reknock, 0.9, 0},
	{"C against BullMQ, from Node.js", heatC, reknockNode, bullMQ, 0, 1},
	{"Pushes against a bare client", heatPushes, reknock, bareClient, 0.4, 0},
	{"A large store against an empty one", heatSustained, largeStore, emptyStore, 0.7, 0},
	{"A huge store against an empty one", heatSustained, hugeStore, emptyStore, 0, 0},
	{"Memory against BullMQ's Redis", heatMemory, reknock, bullMQ, 0, 0.33},
	{"Idle queues, in % of a core", heatIdle, reknock, "", 0, 1},
	{"Start with a large store, in seconds", heatStart, reknock, "", 0, 1},
}
