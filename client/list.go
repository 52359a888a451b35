package client

import "iter"

// Page asks for a part of a list.
type Page struct {
	Limit  int    `json:"limit,omitzero" minimum:"1" maximum:"1000" default:"100" doc:"The most items to return."`
	Cursor string `json:"cursor,omitzero" doc:"The next_cursor of the page before."`
}

// List is one page of a list. Paging while rows change shows no row twice, and
// skips none that stayed.
type List[T any] struct {
	Items      []T    `json:"items"`
	NextCursor string `json:"next_cursor,omitzero" doc:"Present if there is more."`
}

// Results answers a batch, with one item for each of the request's, in order.
type Results[T any] struct {
	Items []T `json:"items"`
}

// all walks a list page by page. An error is the last thing that it yields.
func all[T any](fetch func(Page) (List[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page := (Page{Limit: 1000}); ; {
			list, err := fetch(page)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range list.Items {
				if !yield(item, nil) {
					return
				}
			}
			page.Cursor = list.NextCursor
			if page.Cursor == "" {
				return
			}
		}
	}
}
