package api

import (
	"encoding/json"
	"net/http"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/strict"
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

// batchReader takes one pass over a batch that reads as a Usual, as nearly all do. Any other is read an item at a time.
func batchReader[Usual interface{ items() []Item }, Unread interface{ items() []json.RawMessage }, Item any](
	readItem func([]byte) (Item, error),
) func(*http.Request, call) (batch[Item], error) {
	return func(r *http.Request, c call) (b batch[Item], _ error) {
		data, err := bodyOf(r, c)
		if err != nil {
			return b, err
		}
		if usual, err := strict.Decode[Usual](data); err == nil {
			b.items = usual.items()
			return b, c.Place.Grow(len(b.items)*itemSize, 0)
		}
		unread, err := strict.Decode[Unread](data)
		if err != nil {
			return b, err
		}
		return readEach(unread.items(), readItem), c.Place.Grow(len(unread.items())*itemSize, 0)
	}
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
