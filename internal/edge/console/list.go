package console

import (
	"net/url"

	"github.com/reknock/reknock/client"
)

const (
	rowsPerPage = 50
	// rowsPerPanel is for a list that shares its page.
	rowsPerPanel = 6
)

// Paging is the part of a query that every list takes. A schema would leave it out if it were not exported.
type Paging struct {
	Cursor string `json:"cursor,omitzero"`
}

func (p Paging) page() client.Page { return client.Page{Limit: rowsPerPage, Cursor: p.Cursor} }

// byName is the query of a list that can be narrowed to some names.
type byName struct {
	Name string `json:"name,omitzero"`
	Paging
}

// listing is a page of a list, with the way to others.
type listing[T any] struct {
	Items       []T
	First, Next string
	Query       url.Values
	Filtered    bool
}

func listed[T any](v *visit, list client.List[T]) listing[T] {
	l := listing[T]{Items: list.Items, Query: v.query, Filtered: len(v.query) > 0}
	if v.query.Has("cursor") {
		l.First = v.linkWith("cursor", "")
	}
	if list.NextCursor != "" {
		l.Next = v.linkWith("cursor", list.NextCursor)
	}
	return l
}

// excerpt is the head of a list on the page of something else.
type excerpt[T any] struct {
	Items []T
	All   string // the address of the whole list, if there is more
}

func excerptOf[T any](list client.List[T], all string) excerpt[T] {
	if list.NextCursor == "" {
		all = ""
	}
	return excerpt[T]{list.Items, all}
}
