package store

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/limit"
)

// Redrive is the row of a redrive.
type Redrive struct {
	ID           string
	Queue        string
	Actor        string
	Reason       string
	StartedAt    time.Time
	Selected     int
	OverLimit    int
	PastDeadline int
	Released     int
	Skipped      int

	seq int64
}

// Selected is a dead delivery as a redrive found it.
type Selected struct {
	ID       delivery.ID `json:"id"`
	Attempts int         `json:"attempts"`
}

const redriveColumns = "seq, id, queue, actor, reason, started_at, selected, over_limit, past_deadline, released, skipped"

func redriveFields(r *Redrive) []any {
	return []any{
		&r.seq, &r.ID, &r.Queue, &r.Actor, &r.Reason, &r.StartedAt,
		&r.Selected, &r.OverLimit, &r.PastDeadline, &r.Released, &r.Skipped,
	}
}

var (
	intoRedrives   = into("redrives", redriveColumns)
	intoSelections = into("selections", "redrive_seq, part, deliveries")

	redrivesNewestFirst = newestFirst("redrives", "seq", func(r *Redrive) int64 { return r.seq })
)

// Redrive returns the redrive with that id, or nil.
func (v *View) Redrive(id string) (*Redrive, error) {
	return first(v, `SELECT `+redriveColumns+` FROM redrives WHERE id = $1`+v.conn.locking(forRepeat), []any{id}, redriveFields)
}

// Redrives returns a page of the redrives of some queues, or of all if that is nil, newest first.
func (v *View) Redrives(queues []string, p Page) (Listing[Redrive], error) {
	var w where
	w.andAmong(v, "queue", queues)
	return redrivesNewestFirst.page(v, p, w, selectFrom("redrives", redriveColumns), redriveFields)
}

// OldestUnreleased returns the first redrive that has more to release, or nil.
func (v *View) OldestUnreleased() (*Redrive, error) {
	return first(v, `SELECT `+redriveColumns+` FROM redrives WHERE seq = (SELECT min(redrive_seq) FROM selections)`,
		nil, redriveFields)
}

// AddRedrive stores a redrive and freezes its selection.
func (tx *Tx) AddRedrive(r *Redrive, selection []Selected) error {
	ids, err := tx.reserve(1)
	if err != nil {
		return err
	}
	r.seq, r.Selected = ids[0], len(selection)
	for part, chunk := range slices.Collect(slices.Chunk(selection, limit.Batch)) {
		data, err := json.Marshal(chunk)
		if err != nil {
			return err
		}
		if err := tx.insert(intoSelections, []any{r.seq, part, string(data)}); err != nil {
			return err
		}
	}
	tx.news.Unreleased = true
	return tx.insert(intoRedrives, redriveFields(r))
}

// TakeSelected removes and returns the next limit.Batch of r's selection.
func (tx *Tx) TakeSelected(r *Redrive) (selected []Selected, err error) {
	var part int
	var data []byte
	found, err := tx.one(`SELECT part, deliveries FROM selections WHERE redrive_seq = $1 ORDER BY part LIMIT 1`+tx.conn.locking(forUpdate),
		[]any{r.seq}, &part, &data)
	if !found || err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &selected); err != nil {
		return nil, err
	}
	return selected, tx.exec(`DELETE FROM selections WHERE redrive_seq = $1 AND part = $2`, r.seq, part)
}

// SaveReleased saves deliveries that r has released, and has r count how they end.
func (tx *Tx) SaveReleased(r *Redrive, entry AuditEntry, released []*Delivery, skipped int) error {
	for _, d := range released {
		d.redriveSeq = r.seq
	}
	if err := tx.SaveAudited(entry, released...); err != nil {
		return err
	}
	return tx.exec(`UPDATE redrives SET released = released + $2, skipped = skipped + $3 WHERE seq = $1`,
		r.seq, len(released), skipped)
}
