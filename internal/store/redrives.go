package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/redrive"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Redrive is the row of a redrive. The store does not look inside its description.
type Redrive struct {
	redrive.Redrive
	Seq         int64 // the number by which its deliveries know it
	ID          string
	Queue       string // if it is of one. Otherwise it has a Spread
	Tenant      string // if it is of one
	Automatic   bool
	Actor       string
	Reason      string
	Description []byte
	StartedAt   time.Time

	controls []byte
	spread   string
	lookAt   time.Time
}

// Queues returns those in which the redrive has found anything, or its one queue.
func (r *Redrive) Queues() []string {
	if r.Queue != "" {
		return []string{r.Queue}
	}
	return sortedKeys(r.Spread)
}

// storedControls is the column controls. Its tags are the stored format.
type storedControls struct {
	IntervalNS    int64    `json:"interval_ns,omitzero"`
	Canary        int      `json:"canary,omitzero"`
	StopIfFailing *float64 `json:"stop_if_failing,omitzero"`
}

const (
	changingRedriveColumns = "actor, reason, started_at, state, cause, released, skipped, late, canary_passed, next_at, look_at"
	redriveColumns         = "seq, id, queue, tenant, automatic, description, controls, spread, selected, " + changingRedriveColumns
)

func redriveFields(r *Redrive) []any {
	return []any{
		&r.Seq, &r.ID, &r.Queue, &r.Tenant, &r.Automatic, &r.Description, &r.controls, &r.spread, &r.Selected,
		&r.Actor, &r.Reason, &r.StartedAt, (*string)(&r.State), (*string)(&r.Cause), &r.Released, &r.Skipped, &r.Late, &r.CanaryPassed, &r.NextAt, &r.lookAt,
	}
}

var (
	selectRedrives      = selectFrom("redrives", redriveColumns)
	intoRedrives        = dialect.Into("redrives", redriveColumns).OnConflict("seq", replacing(changingRedriveColumns))
	redrivesNewestFirst = newestFirst("redrives", "seq", func(r *Redrive) int64 { return r.Seq })
)

// withControls decodes the controls and the spread of rows that were just read.
func withControls(rows []Redrive, err error) ([]Redrive, error) {
	for i := 0; i < len(rows) && err == nil; i++ {
		var stored storedControls
		err = json.Unmarshal(rows[i].controls, &stored)
		rows[i].Controls = redrive.Controls{Interval: time.Duration(stored.IntervalNS), Canary: stored.Canary, StopIfFailing: stored.StopIfFailing}
		if rows[i].spread != "" {
			err = cmp.Or(err, json.Unmarshal([]byte(rows[i].spread), &rows[i].Spread))
		}
	}
	return rows, err
}

func (v *View) oneRedrive(clauses string, args ...any) (*Redrive, error) {
	rows, err := withControls(collect(v, selectRedrives+clauses, args, redriveFields))
	if len(rows) == 0 || err != nil {
		return nil, err
	}
	return &rows[0], nil
}

// Redrive returns the redrive with that id, or nil. In a write it is locked, and may be changed and saved.
func (v *View) Redrive(id string) (*Redrive, error) {
	return v.oneRedrive(` WHERE id = $1`+v.conn.Locking(dialect.ForUpdate), id)
}

// LastAutomatic returns a queue's latest automatic redrive, or nil. In a write, no other can be added meanwhile.
func (v *View) LastAutomatic(queue string) (*Redrive, error) {
	if err := v.lock("automatic redrive/" + queue); err != nil {
		return nil, err
	}
	return v.oneRedrive(` WHERE queue = $1 AND automatic ORDER BY seq DESC LIMIT 1`, queue)
}

// RedriveFilter picks redrives. Its fields are joined by AND, and zero ones pick all.
type RedriveFilter struct {
	Queues   []string // those that are not of one queue pass this
	Tenants  []string
	Actor    string
	IDBegins string
}

// Redrives returns a page of those that match, newest first.
func (v *View) Redrives(f RedriveFilter, p Page) (Listing[Redrive], error) {
	var w where
	if f.Queues != nil {
		w.andAmong(v, "queue", append([]string{""}, f.Queues...))
	}
	w.andAmong(v, "tenant", f.Tenants)
	w.andIf("actor = ?", f.Actor)
	w.andBegins("id", f.IDBegins)
	found, err := redrivesNewestFirst.page(v, p, w, selectRedrives, redriveFields)
	found.Rows, err = withControls(found.Rows, err)
	return found, err
}

// RedrivesToLookAt returns those that are watched, and those that are timed and whose time has come.
func (v *View) RedrivesToLookAt() ([]Redrive, error) {
	return withControls(collect(v, selectRedrives+` WHERE look_at <= $1 ORDER BY look_at`, []any{v.Now}, redriveFields))
}

// NextLookAfter returns how soon the first look after t is due, or nil.
func (v *View) NextLookAfter(t time.Time) (*time.Duration, error) {
	return v.until(`SELECT look_at FROM redrives WHERE look_at > $1 ORDER BY look_at LIMIT 1`, t)
}

// AddRedrive stores a redrive and freezes its selection.
func (tx *Tx) AddRedrive(r *Redrive, selection []Selected) (err error) {
	if r.Seq, err = tx.reserve(); err != nil {
		return err
	}
	if r.controls, err = json.Marshal(storedControls{int64(r.Interval), r.Canary, r.StopIfFailing}); err != nil {
		return err
	}
	if r.Queue == "" {
		spread, _ := json.Marshal(r.Spread, json.Deterministic(true)) // names and numbers always encode
		r.spread = string(spread)
	}
	if err := tx.addSelection(r, selection); err != nil {
		return err
	}
	return tx.SaveRedrive(r)
}

// SaveRedrive writes a redrive as the rules left it.
func (tx *Tx) SaveRedrive(r *Redrive) error {
	switch r.lookAt = (time.Time{}); {
	case r.Watched():
		r.lookAt = r.StartedAt
	case r.Timed():
		r.lookAt = r.NextAt
	}
	tx.news.Redrives = true
	if err := tx.dropUsedParts(r); err != nil {
		return err
	}
	return tx.insert(intoRedrives, redriveFields(r))
}

// Released returns those of the last n that a redrive has released which are still kept, and which no later redrive has taken.
func (v *View) Released(r *Redrive, n int) ([]Summary, error) {
	ids, err := collect(v, `SELECT delivery_id FROM audit WHERE redrive_id = $1 AND redrive_id <> '' AND delivery_id <> 0 ORDER BY seq DESC LIMIT $2`, []any{r.ID, n}, dialect.Only[int64])
	if len(ids) == 0 || err != nil {
		return nil, err
	}
	found, err := v.summaries(v.selectSummaries()+` ORDER BY id`, []any{ids})
	return slices.DeleteFunc(found, func(d Summary) bool { return d.ReleasedBy != r.Seq }), err
}

// provenQueues looks at the latest only. The queues take turns, so each that has more to release is among those.
func (v *View) provenQueues(r *Redrive) (map[string]bool, error) {
	released, err := v.Released(r, r.Canaries()+2*limit.Batch)
	proven := map[string]bool{}
	for _, d := range released {
		proven[d.Queue] = proven[d.Queue] || d.State == delivery.Delivered
	}
	return proven, err
}
