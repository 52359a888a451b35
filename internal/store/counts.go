package store

import "github.com/reknock/reknock/internal/delivery"

// Counts is a number of deliveries for each state.
type Counts map[delivery.State]int

// tally gathers a transaction's changes to the counts, so that each counter is
// written once per commit and not once per delivery.
type tally struct {
	queues   counters[string]
	redrives counters[int64]
}

type counters[K comparable] map[counter[K]]int

type counter[K comparable] struct {
	of    K
	state delivery.State
}

// add notes the move of d from its saved state to its present one.
func (t *tally) add(d *Delivery) {
	if t.queues == nil {
		t.queues, t.redrives = counters[string]{}, counters[int64]{}
	}
	t.queues.move(d.Queue, d.saved.state, d.State)
	switch d.redriveSeq {
	case 0:
	case d.saved.redriveSeq:
		t.redrives.move(d.redriveSeq, d.saved.state, d.State)
	default: // newly released: an earlier redrive goes on counting it as it ended then
		t.redrives.move(d.redriveSeq, "", d.State)
	}
}

func (c counters[K]) move(of K, from, to delivery.State) {
	if from != "" {
		c[counter[K]{of, from}]--
	}
	c[counter[K]{of, to}]++
}

func (c counters[K]) rows(shard int) (rows [][]any) {
	for counter, change := range c {
		if change != 0 {
			rows = append(rows, []any{counter.of, string(counter.state), shard, change})
		}
	}
	return rows
}

// A counter is the sum of its shards, so that writers seldom wait for one another's flush.
func addTo(table, of string) *insertion {
	key := of + ", state, shard"
	return into(table, key+", n").racingOn(key).onConflict(key, "n = "+table+".n + excluded.n")
}

var addToCounts, addToRedriveCounts = addTo("counts", "queue"), addTo("redrive_counts", "redrive_seq")

func (tx *Tx) writeCounts() error {
	shard := tx.conn.shard()
	if err := tx.insert(addToCounts, tx.counts.queues.rows(shard)...); err != nil {
		return err
	}
	return tx.insert(addToRedriveCounts, tx.counts.redrives.rows(shard)...)
}

// Counts returns the exact counts of each of the queues, as of the last commit.
func (v *View) Counts(queues ...string) (map[string]Counts, error) {
	return counted(v, "counts", "queue", queues)
}

// hasLive counts this transaction's own changes too.
func (tx *Tx) hasLive(queue string) (bool, error) {
	stored, err := tx.Counts(queue)
	n := 0
	for state, count := range stored[queue] {
		if state.Live() {
			n += count
		}
	}
	for counter, change := range tx.counts.queues {
		if counter.of == queue && counter.state.Live() {
			n += change
		}
	}
	return n > 0, err
}

// RedriveCounts returns the states of what a redrive has released, as of the last commit.
func (v *View) RedriveCounts(r *Redrive) (Counts, error) {
	counts, err := counted(v, "redrive_counts", "redrive_seq", []int64{r.seq})
	return counts[r.seq], err
}

func counted[K comparable](v *View, table, of string, keys []K) (map[K]Counts, error) {
	counts := make(map[K]Counts, len(keys))
	for _, key := range keys {
		counts[key] = Counts{}
	}
	sql := "SELECT " + of + ", state, n FROM " + table + " WHERE " + of + " " + v.conn.oneOf("$1")
	return counts, v.each(sql, []any{keys}, func(scan scanner) error {
		var key K
		var state string
		var n int
		if scan(&key, &state, &n); counts[key] != nil {
			counts[key][delivery.State(state)] += n
		}
		return nil
	})
}
