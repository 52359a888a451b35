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

var peers = []string{rabbitMQ, riverQueue, bullMQ, pgBoss, bareClient}

// newer has the heats and entrants that another build is left out of, since it may know neither tenants nor SQS.
var newer = []string{heatBacklog, heatRevoked, heatTens, reknockTenants, postgresTenants, reknockIdleTenants}

func (b *bench) heats() []heat {
	heats := b.ownHeats()
	if b.other == nil {
		return heats
	}
	for i, h := range b.other.ownHeats() {
		for _, e := range slices.Backward(h.entrants) { // each right behind its counterpart, so that both meet the same noise
			if !slices.Contains(peers, e.name) && !slices.Contains(newer, e.name) && !slices.Contains(newer, h.name) {
				at := slices.IndexFunc(heats[i].entrants, func(own entrant) bool { return own.name == e.name })
				heats[i].entrants = slices.Insert(heats[i].entrants, at+1, entrant{otherBuild(e.name), e.run})
			}
		}
	}
	return heats
}

// The entrants. Plain Reknock is on SQLite, through the Go SDK.
const (
	reknock            = "Reknock"
	reknockNode        = "Reknock, Node.js"
	reknockPostgres    = "Reknock on PostgreSQL"
	reknockIdle        = "Reknock, idle queues"
	reknockTenants     = "Reknock, 1,000 tenants"
	postgresTenants    = "Reknock on PostgreSQL, 1,000 tenants"
	reknockIdleTenants = "Reknock, idle tenants"
	sqsSDK             = "SQS door, AWS SDK"
	sqsBare            = "SQS door, bare client"
	sqsPostgres        = "SQS door on PostgreSQL, AWS SDK"
	pgBoss             = "pg-boss"
	rabbitMQ           = "RabbitMQ"
	riverQueue         = "River"
	bullMQ             = "BullMQ"
	bareClient         = "A bare client"
	emptyStore         = "empty"
	largeStore         = "large"
	hugeStore          = "huge"
)

// The heats.
const (
	heatA         = "A"
	heatB         = "B"
	heatC         = "C"
	heatTens      = "By tens"
	heatPushes    = "Pushes"
	heatBacklog   = "Behind a backlog"
	heatRevoked   = "A revoked key"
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
		tens    = workload{Producers: tensClients, PerCall: ten, Window: b.window}
		steady  = workload{Rate: 200, Window: b.window}
		long    = workload{Producers: 8, PerCall: 100, Window: 6 * b.window}

		idle    = stock{queues: b.size / 100}
		dormant = stock{tenants: b.size / 10, finished: b.size / 10, delayed: b.size / 10}
		waiting = stock{delayed: b.size / 2}
		large   = stock{finished: b.size, delayed: b.size}
		huge    = stock{finished: 10 * b.size, delayed: b.size}
	)
	return []heat{
		{heatA, perSecond, b.everyone(singly)},
		{heatB, perSecond, append(b.everyone(batched),
			entrant{reknockIdle, batched.on(b.openReknock(idle))},
			entrant{reknockTenants, batched.on(amongTenants(1000, b.openReknock(stock{})))},
			entrant{postgresTenants, batched.on(amongTenants(1000, b.openReknockOnPostgres))},
			entrant{reknockIdleTenants, batched.on(b.openReknock(dormant))},
		)},
		{heatC, "ms", b.everyone(steady)},
		{heatTens, perSecond, b.doors(tens)},
		{heatPushes, perSecond, []entrant{{reknock, b.pushes}, {bareClient, b.posts}}},
		{heatBacklog, "ms", b.fromNode(workload{Crowd: b.size / 20, Window: b.window})},
		{heatRevoked, "refused calls", b.fromNode(workload{Crowd: b.size / 20, Revoked: true, Window: b.window})},
		{heatSustained, perSecond, []entrant{
			{emptyStore, long.on(b.openReknock(stock{}))},
			{largeStore, long.on(b.openReknock(large))},
			{hugeStore, long.on(b.openReknock(huge))},
		}},
		{heatMemory, "MiB", []entrant{{reknock, b.reknockMemory(waiting)}, {bullMQ, b.redisMemory(waiting)}}},
		{heatIdle, "% of a core", []entrant{{reknock, b.idleCPU(idle)}, {reknockIdleTenants, b.idleCPU(dormant)}}},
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

func (b *bench) doors(w workload) []entrant {
	onSQLite := b.openReknock(stock{})
	return []entrant{
		{reknock, w.on(throughDoor(onSQLite, newNativeDoor))},
		{sqsSDK, w.on(throughDoor(onSQLite, newSDKDoor))},
		{sqsBare, w.on(throughDoor(onSQLite, newBareDoor))},
		{reknockPostgres, w.on(throughDoor(b.openReknockOnPostgres, newNativeDoor))},
		{sqsPostgres, w.on(throughDoor(b.openReknockOnPostgres, newSDKDoor))},
	}
}

func (b *bench) fromNode(w workload) []entrant {
	return []entrant{{reknockNode, b.reknockFromNode(w)}, {bullMQ, b.bullMQ(w)}, {pgBoss, b.pgBoss(w)}}
}

// goal holds a figure of Reknock's against another of the same heat, or without theirs against a bound.
type goal struct {
	title              string
	heat, ours, theirs string
	least, most        float64 // 0 for none
}

var goals = []goal{
	{"A against RabbitMQ", heatA, reknock, rabbitMQ, 0.9, 0},
	{"A against River", heatA, reknock, riverQueue, 3, 0},
	{"A on PostgreSQL against River", heatA, reknockPostgres, riverQueue, 1, 0},
	{"A against BullMQ, from Node.js", heatA, reknockNode, bullMQ, 1.5, 0},
	{"B against RabbitMQ", heatB, reknock, rabbitMQ, 1.1, 0},
	{"B against River", heatB, reknock, riverQueue, 1.3, 0},
	{"B on PostgreSQL against River", heatB, reknockPostgres, riverQueue, 1, 0},
	{"B against BullMQ, from Node.js", heatB, reknockNode, bullMQ, 1.5, 0},
	{"B beside idle queues", heatB, reknockIdle, reknock, 0.9, 0},
	{"B with 1,000 tenants", heatB, reknockTenants, reknock, 0.85, 0},
	{"B with 1,000 tenants, on PostgreSQL", heatB, postgresTenants, reknockPostgres, 0.85, 0},
	{"B beside idle tenants", heatB, reknockIdleTenants, reknock, 0.9, 0},
	{"C against BullMQ, from Node.js", heatC, reknockNode, bullMQ, 0, 1},
	{"C on PostgreSQL against River", heatC, reknockPostgres, riverQueue, 0, 1},
	{"The SQS door against the native API", heatTens, sqsSDK, reknock, 0.7, 0},
	{"The same with a bare client", heatTens, sqsBare, reknock, 0.7, 0},
	{"The same on PostgreSQL", heatTens, sqsPostgres, reknockPostgres, 0.7, 0},
	{"Pushes against a bare client", heatPushes, reknock, bareClient, 0.5, 0},
	{"A large store against an empty one", heatSustained, largeStore, emptyStore, 0.7, 0},
	{"A huge store against an empty one", heatSustained, hugeStore, emptyStore, 0, 0},
	{"Memory against BullMQ's Redis", heatMemory, reknock, bullMQ, 0, 0.33},
	{"Idle queues, in % of a core", heatIdle, reknock, "", 0, 1},
	{"Idle tenants, in % of a core", heatIdle, reknockIdleTenants, "", 0, 1},
	{"Start with a large store, in seconds", heatStart, reknock, "", 0, 1},
}
