package store

import (
	"math"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// partSize is a part of the stored format: it says which part holds the nth of a selection.
const partSize = 1000

// Selected is a dead delivery as a search found it.
type Selected struct {
	ID       delivery.ID `json:"id"`
	Attempts int         `json:"attempts"`
}

var intoSelections = dialect.Into("selections", "redrive_seq, part, deliveries")

func (tx *Tx) addSelection(r *Redrive, selection []Selected) error {
	var rows [][]any
	for part := range slices.Chunk(selection, partSize) {
		data, err := json.Marshal(part)
		if err != nil {
			return err
		}
		rows = append(rows, []any{r.Seq, len(rows), string(data)})
	}
	return tx.insert(intoSelections, rows...)
}

// NextSelected returns at least one, and up to n, of those whose turn comes next. r must have some left.
func (tx *Tx) NextSelected(r *Redrive, n int) (part []Selected, err error) {
	var data []byte
	taken := r.Selected - r.Left()
	if _, err = tx.one(`SELECT deliveries FROM selections WHERE redrive_seq = $1 AND part = $2`, []any{r.Seq, taken / partSize}, &data); err == nil {
		err = json.Unmarshal(data, &part)
	}
	if err != nil {
		return nil, err
	}
	part = part[taken%partSize:]
	return part[:min(n, len(part))], nil
}

func (tx *Tx) dropUsedParts(r *Redrive) error {
	firstNeeded := math.MaxInt32
	if r.Timed() {
		firstNeeded = (r.Selected - r.Left()) / partSize
	}
	return tx.exec(`DELETE FROM selections WHERE redrive_seq = $1 AND part < $2`, r.Seq, firstNeeded)
}
