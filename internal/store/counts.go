package store

import (
	"slices"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/redrive"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Counts is a number of deliveries for each state.
type Counts map[delivery.State]int

// Waiting counts those that are pending or retrying.
func (c Counts) Waiting() int { return c[delivery.Pending] + c[delivery.Retrying] }

// tally gathers a transaction's changes to the counts, so that each counter is
// written once per commit and not once per delivery.
type tally struct {
	queues   counters[string]
	redrives counters[int64]
}

func newTally() tally { return tally{counters[string]{}, counters[int64]{}} }

type counters[K comparable] map[counter[K]]int

type counter[K comparable] struct {
	of    K
	state string // a delivery.State, or a redrive.Standing
}

// add notes the move of d from its saved state to its present one.
func (t *tally) add(d *Delivery) {
	t.queues.move(d.Queue, string(d.saved.state), string(d.State))
	// One that is newly released has no standing yet, and an earlier redrive goes on counting it as it ended then.
	if d.redriveSeq != 0 && d.redriveSeq == d.saved.redriveSeq {
		t.redrives.move(d.redriveSeq, string(d.saved.standing), string(d.standing()))
	}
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
func addTo(table, of string) *dialect.Insertion {
	key := of + ", state, shard"
	return dialect.Into(table, key+", n").RacingOn(key).OnConflict(key, "n = "+table+".n + excluded.n")
}

var addToCounts, addToRedriveCounts = addTo("counts", "queue"), addTo("redrive_counts", "redrive_seq")

func (tx *Tx) writeCounts() error {
	shard := tx.conn.Shard()
	if err := tx.insert(addToCounts, tx.counts.queues.rows(shard)...); err != nil {
		return err
	}
	outcomes := tx.counts.redrives.rows(shard)
	tx.news.Redrives = tx.news.Redrives || len(outcomes) > 0
	return tx.insert(addToRedriveCounts, outcomes...)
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

// Live counts the live deliveries of a queue, with this transaction's own changes.
func (tx *Tx) Live(queue string) (n int, _ error) {
	stored, err := tx.Counts(queue)
	for state, count := range stored[queue] {
		if state.Live() {
			n += count
		}
	}
	for counter, change := range tx.counts.queues {
		if counter.of == queue && delivery.State(counter.state).Live() {
			n += change
		}
	}
	return n, err
}

// Tallies says, for each of the redrives, how what it has released had fared as of the last commit.
func (v *View) Tallies(redrives ...Redrive) ([]redrive.Tally, error) {
	seqs, tallies := dialect.Mapped(redrives, func(r Redrive) int64 { return r.seq }), make([]redrive.Tally, len(redrives))
	return tallies, eachCount(v, "redrive_counts", "redrive_seq", seqs, func(seq int64, standing string, n int) {
		tallies[slices.Index(seqs, seq)].Add(redrive.Standing(standing), n)
	})
}

// eachCount calls add for every shard of the counters of keys.
func eachCount[K any](v *View, table, of string, keys []K, add func(key K, state string, n int)) error {
	if len(keys) == 0 {
		return nil
	}
	return v.each("SELECT "+of+", state, n FROM "+table+" WHERE "+of+" "+v.conn.OneOf("$1"), []any{keys}, func(scan dialect.Scanner) error {
		var key K
		var state string
		var n int
		if scan(&key, &state, &n); state != "" { // empty if the scan failed, which the query then reports
			add(key, state, n)
		}
		return nil
	})
}
