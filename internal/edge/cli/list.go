package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/export"
)

// screenful is how much of a long list is shown unless more is asked for.
const screenful = 100

// listing is a list as a command shows it.
type listing[T any] struct {
	fetch     func(ctx context.Context, s session, args []string) iter.Seq2[T, error]
	header    string
	row       func(T) []any
	below     func(T) [][]any                // further rows of an item, if it may have any
	order     func(a, b T) int               // of the table, if not the list's
	after     func(context.Context, session) // follows the table
	whenEmpty string
	long      bool // so only a screenful is shown, except in an export
}

// printer is a listing of any kind of item.
type printer interface {
	run(ctx context.Context, s session, args []string, format string, most int) error
}

// command completes a command that prints the list.
func (l listing[T]) command(cmd *cobra.Command) *cobra.Command {
	return listCommand(cmd, l.long, func([]string) printer { return l })
}

// listCommand completes a command whose arguments choose its list.
func listCommand(cmd *cobra.Command, long bool, choose func(args []string) printer) *cobra.Command {
	var most int
	format := "table"
	cmd.Flags().Var(parsed{"format", func(text string) error {
		format = text
		if !slices.Contains([]string{"table", "jsonl", "csv"}, text) {
			return errors.New("must be table, jsonl or csv")
		}
		return nil
	}}, "format", "table, or jsonl or csv to export every field (default table)")
	if long {
		cmd.Flags().Var(countFlag(&most), "limit", "the most to show (default 100, and all in an export)")
	}
	defer cmd.MarkFlagsMutuallyExclusive("format", "json")
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		return choose(args).run(ctx, s, args, format, most)
	})
}

func (l listing[T]) run(ctx context.Context, s session, args []string, format string, most int) error {
	if l.long && format == "table" {
		most = cmp.Or(most, screenful)
	}
	items, more := upTo(l.fetch(ctx, s, args), cmp.Or(most, math.MaxInt))
	defer func() {
		if *more {
			fmt.Fprintf(s.stderr, "There are more than these %d; raise --limit, or narrow the search.\n", most)
		}
	}()
	switch format {
	case "jsonl":
		return export.JSONLines(s.stdout, items)
	case "csv":
		return export.CSV(s.stdout, items)
	}
	err := l.print(s.output, items)
	if err == nil && l.after != nil {
		l.after(ctx, s)
	}
	return err
}

// print writes a table, or the API's {"items": […]}.
func (l listing[T]) print(o output, list iter.Seq2[T, error]) error {
	items, err := collect(list)
	if err != nil {
		return err
	}
	return o.show(client.List[T]{Items: items}, func() {
		if len(items) == 0 {
			o.say("%s", l.whenEmpty)
			return
		}
		if l.order != nil {
			slices.SortStableFunc(items, l.order)
		}
		var rows [][]any
		for _, item := range items {
			rows = append(rows, l.row(item))
			if l.below != nil {
				rows = append(rows, l.below(item)...)
			}
		}
		o.table(l.header, rows)
	})
}

// upTo cuts a list short. Once it has been walked, more says whether that left something out.
func upTo[T any](list iter.Seq2[T, error], most int) (_ iter.Seq2[T, error], more *bool) {
	more = new(bool)
	return func(yield func(T, error) bool) {
		n := 0
		for item, err := range list {
			n++
			if *more = n > most && err == nil; *more || !yield(item, err) {
				return
			}
		}
	}, more
}

func collect[T any](list iter.Seq2[T, error]) ([]T, error) {
	items := []T{}
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
