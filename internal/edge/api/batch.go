package api

import (
	"encoding/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
)

// itemSize is about what an item takes once it is read, however short its text.
const itemSize = 1 << 10

// eachItem answers a batch whose items succeed or fail by themselves. Those that read
// well go to run together; the others get their refusal, in their place.
func eachItem[Item, Result any](
	c call,
	raw []json.RawMessage,
	read func([]byte) (Item, error),
	run func([]Item) ([]Result, error),
	refused func(*client.Error) Result,
) (client.Results[Result], error) {
	if err := c.Place.Grow(len(raw)*itemSize, 0); err != nil {
		return client.Results[Result]{}, err
	}
	results := make([]Result, len(raw))
	items, places := make([]Item, 0, len(raw)), make([]int, 0, len(raw))
	for i, data := range raw {
		if item, err := read(data); err != nil {
			results[i] = refused(refuse.As(err))
		} else {
			items, places = append(items, item), append(places, i)
		}
	}
	ran, err := run(items)
	for i, result := range ran {
		results[places[i]] = result
	}
	return client.Results[Result]{Items: results}, err
}
