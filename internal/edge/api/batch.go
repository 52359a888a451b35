package api

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
)

// itemSize is about what an item takes once it is read, however short its text.
const itemSize = 1 << 10

// batch is a list whose items succeed or fail by themselves.
type batch[Item any] struct {
	items   []Item // that read well
	refused []refusedItem
}

type refusedItem struct {
	place   int
	refusal *client.Error
}

// batchReader has the ways to read one sort of batch.
type batchReader[Item any] struct {
	usual  func(body []byte) ([]Item, error) // takes one pass, and fails for any batch that is not usual
	unread func(body []byte) ([]json.RawMessage, error)
	item   func([]byte) (Item, error)
}

func (reader batchReader[Item]) read(r *http.Request, c call) (b batch[Item], _ error) {
	body, err := bodyOf(r, c)
	if err != nil {
		return b, err
	}
	if b.items, err = reader.usual(body); err == nil {
		return b, c.Place.Grow(len(b.items)*itemSize, 0) // only now is their number known, and the schema has bounded it
	}
	raw, err := reader.unread(body)
	if err := cmp.Or(err, c.Place.Grow(len(raw)*itemSize, 0)); err != nil {
		return b, err
	}
	return readEach(raw, reader.item), nil
}

func readEach[Item any](raw []json.RawMessage, read func([]byte) (Item, error)) (b batch[Item]) {
	for i, data := range raw {
		if item, err := read(data); err != nil {
			b.refused = append(b.refused, refusedItem{i, refuse.As(err)})
		} else {
			b.items = append(b.items, item)
		}
	}
	return b
}

// withRefusals puts those among the results of the other items, each in its place.
func withRefusals[Result any](results []Result, refused []refusedItem, result func(*client.Error) Result) client.Results[Result] {
	all := make([]Result, 0, len(results)+len(refused))
	for _, r := range refused {
		ahead := r.place - len(all)
		all, results = append(append(all, results[:ahead]...), result(r.refusal)), results[ahead:]
	}
	return client.Results[Result]{Items: append(all, results...)}
}
