package store

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/redrive"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Counts is a number of deliveries for each state.
type Counts map[delivery.State]int

// Waiting counts those that are pending or retrying.
func (c Counts) Waiting() int { return c[delivery.Pending] + c[delivery.Retrying] }

// Live counts those that have yet to end.
func (c Counts) Live() int { return c.Waiting() + c[delivery.Leased] + c[delivery.Paused] }

// tally gathers a transaction's changes to the counters. They are written last, once, and so are locked only during the commit.
type tally struct {
	queues   counters[string] // by delivery.State
	redrives counters[int64]  // by redrive.Standing
	running  counters[string] // a provider's attempts, by way
}

// The ways in which an attempt is made.
const pulled, pushed = "pulled", "pushed"

func newTally() tally { return tally{counters[string]{}, counters[int64]{}, counters[string]{}} }

type counters[K comparable] map[counter[K]]int

type counter[K comparable] struct {
	of    K
	state string
}

// add notes the move of d from its saved state to its present one. Its queue is nil if that has been deleted.
func (t *tally) add(d *Delivery, q *Queue) {
	// One that is newly released has no standing yet.
	if d.ReleasedBy != 0 && d.ReleasedBy == d.saved.releasedBy {
		t.redrives.move(d.ReleasedBy, string(d.saved.standing), string(d.standing()))
	}
	if d.State == d.saved.state {
		return
	}
	t.queues.move(d.Queue, string(d.saved.state), string(d.State))
	if q != nil {
		t.running.move(q.Provider.Name, q.wayOf(d.saved.state), q.wayOf(d.State))
	}
}

// wayOf returns "" unless an attempt runs in that state.
func (q *Queue) wayOf(state delivery.State) string {
	switch {
	case state != delivery.Leased:
		return ""
	case q.Pushes:
		return pushed
	}
	return pulled
}

// live is the change in a queue's live deliveries.
func (t *tally) live(queue string) (n int) {
	for _, state := range delivery.States {
		if state.Live() {
			n += t.queues[counter[string]{queue, string(state)}]
		}
	}
	return n
}

// move counts nothing under "".
func (c counters[K]) move(of K, from, to string) {
	if from != "" {
		c[counter[K]{of, from}]--
	}
	if to != "" {
		c[counter[K]{of, to}]++
	}
}

func (c counters[K]) rows(shard int) (rows [][]any) {
	for counter, change := range c {
		if change != 0 {
			rows = append(rows, []any{counter.of, counter.state, shard, change})
		}
	}
	return rows
}

// A counter is the sum of its shards, so that writers seldom wait for one another's flush.
func addTo(table, key string) *dialect.Insertion {
	key += ", shard"
	return dialect.Into(table, key+", n").RacingOn(key).OnConflict(key, "n = "+table+".n + excluded.n")
}

var (
	addToCounts        = addTo("counts", "queue, state")
	addToRedriveCounts = addTo("redrive_counts", "redrive_seq, state")
	addToRunning       = addTo("running", "provider, way")
)

func (tx *Tx) writeCounts() error {
	t, shard := tx.counts, tx.conn.Shard()
	tx.counts = newTally()
	outcomes := t.redrives.rows(shard)
	tx.news.Redrives = tx.news.Redrives || len(outcomes) > 0
	return cmp.Or(tx.insert(addToCounts, t.queues.rows(shard)...), tx.insert(addToRedriveCounts, outcomes...), tx.insert(addToRunning, t.running.rows(shard)...))
}

// leasedByProvider is a query for what the table running must add up to, for the queues that meet a condition.
// Its shard is one that no group of commands takes.
func leasedByProvider(sign, condition string) string {
	const way = `CASE WHEN pushes THEN '` + pushed + `' ELSE '` + pulled + `' END`
	return `SELECT provider, ` + way + `, -1, ` + sign + ` * sum(n) FROM queues JOIN counts ON queue = name
		WHERE state = 'leased' AND ` + condition + ` GROUP BY 1, 2 HAVING sum(n) <> 0`
}

// countRunning adds the running attempts of a queue to those of its provider, or with -1 takes them away.
func (tx *Tx) countRunning(queue string, sign int) error {
	return tx.exec(`INSERT `+addToRunning.From(leasedByProvider(strconv.Itoa(sign), "name = $1")), queue)
}

// Counts returns the exact counts of each of the queues, as of the last commit.
func (v *View) Counts(queues ...string) (map[string]Counts, error) {
	counts := make(map[string]Counts, len(queues))
	for _, queue := range queues {
		counts[queue] = Counts{}
	}
	return counts, eachCount(v, "counts", "queue", queues, func(queue, state string, n int) { counts[queue][delivery.State(state)] += n })
}

// Totals returns the sum of the counts of some queues, or of all if that is nil.
func (v *View) Totals(queues []string) (Counts, error) {
	var w where
	w.andAmong(v, "queue", queues)
	totals := Counts{}
	return totals, v.each(`SELECT state, CAST(sum(n) AS bigint) FROM counts`+w.String()+` GROUP BY state`, w.args, func(scan dialect.Scanner) error {
		var state string
		var n int
		scan(&state, &n)
		totals[delivery.State(state)] = n
		return nil
	})
}

// Tallies says, for each of the redrives, how what it has released had fared as of the last commit.
func (v *View) Tallies(redrives ...Redrive) ([]redrive.Tally, error) {
	seqs, tallies := dialect.Mapped(redrives, func(r Redrive) int64 { return r.Seq }), make([]redrive.Tally, len(redrives))
	err := eachCount(v, "redrive_counts", "redrive_seq", seqs, func(seq int64, standing string, n int) {
		tallies[slices.Index(seqs, seq)].Add(redrive.Standing(standing), n)
	})
	for i := 0; i < len(redrives) && err == nil; i++ {
		if redrives[i].AsksWhichQueues(tallies[i]) {
			tallies[i].Proven, err = v.provenQueues(&redrives[i])
		}
	}
	return tallies, err
}

// eachCount calls add for every shard of the counters of keys.
func eachCount[K any](v *View, table, of string, keys []K, add func(key K, state string, n int)) error {
	if len(keys) == 0 {
		return nil
	}
	return cmp.Or(queryCounts(v, table, of, keys, add), v.conn.Send())
}

func queryCounts[K any](v *View, table, of string, keys []K, add func(key K, state string, n int)) error {
	return v.conn.Query("SELECT "+of+", state, n FROM "+table+" WHERE "+of+" "+v.conn.OneOf("$1"), []any{keys}, func(scan dialect.Scanner) error {
		var key K
		var state string
		var n int
		if scan(&key, &state, &n); state != "" { // empty if the scan failed, which the query then reports
			add(key, state, n)
		}
		return nil
	})
}
