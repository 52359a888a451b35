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
	t.queues.move(d.Queue, d.saved, d.State)
	switch d.redriveSeq {
	case 0:
	case d.savedSeq:
		t.redrives.move(d.redriveSeq, d.saved, d.State)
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

func (c counters[K]) write(tx *Tx, sql string) error {
	for counter, change := range c {
		if change == 0 {
			continue
		}
		if err := tx.exec(sql, counter.of, string(counter.state), change); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) writeCounts() error {
	err := tx.counts.queues.write(tx, `INSERT INTO counts (queue, state, n) VALUES ($1, $2, $3)
		ON CONFLICT (queue, state) DO UPDATE SET n = counts.n + excluded.n`)
	if err != nil {
		return err
	}
	return tx.counts.redrives.write(tx, `INSERT INTO redrive_counts (redrive_seq, state, n) VALUES ($1, $2, $3)
		ON CONFLICT (redrive_seq, state) DO UPDATE SET n = redrive_counts.n + excluded.n`)
}

// Counts returns the exact counts of a queue, as of the last commit.
func (v *View) Counts(queue string) (Counts, error) {
	return v.counted(`SELECT state, n FROM counts WHERE queue = $1`, queue)
}

// RedriveCounts returns the states of what a redrive has released, as of the last commit.
func (v *View) RedriveCounts(r *Redrive) (Counts, error) {
	return v.counted(`SELECT state, n FROM redrive_counts WHERE redrive_seq = $1`, r.seq)
}

func (v *View) counted(sql string, of any) (Counts, error) {
	counts := Counts{}
	return counts, v.each(sql, []any{of}, func(scan scanner) error {
		var state string
		var n int
		scan(&state, &n)
		counts[delivery.State(state)] = n
		return nil
	})
}
