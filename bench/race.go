package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"regexp"
	"slices"
	"time"
)

// heat is one measure, and all who are compared by it.
type heat struct {
	name, unit string
	entrants   []entrant
}

type entrant struct {
	name string
	run  trial
}

// trial sets a system up, measures it once, and leaves nothing of it running.
type trial func(context.Context) (float64, error)

func label(heat, entrant string) string { return heat + ": " + entrant }

func (h heat) label(e entrant) string { return label(h.name, e.name) }

func choose(heats []heat, only *regexp.Regexp) (chosen []heat) {
	for _, h := range heats {
		h.entrants = slices.DeleteFunc(h.entrants, func(e entrant) bool { return !only.MatchString(h.label(e)) })
		if len(h.entrants) > 0 {
			chosen = append(chosen, h)
		}
	}
	return chosen
}

// results has the figure of each run, by label.
type results map[string][]float64

// race has the entrants of a heat take turns, so that a slow minute of the machine
// does not fall on one alone. One that fails is left out, with all of its figures.
func race(ctx context.Context, heats []heat, runs int) (results, error) {
	all, failures := results{}, map[string]error{}
	for _, h := range heats {
		for _, e := range slices.Repeat(h.entrants, runs) {
			name := h.label(e)
			if failures[name] != nil {
				continue
			} else if figure, err := h.try(ctx, e); err != nil {
				failures[name] = fmt.Errorf("%s: %w", name, err)
				delete(all, name)
			} else {
				log.Printf("%s: %s %s", name, number(figure), h.unit)
				all[name] = append(all[name], figure)
			}
		}
	}
	return all, cmp.Or(ctx.Err(), errors.Join(slices.Collect(maps.Values(failures))...))
}

// longestTrial ends one that hangs. The first with the huge store has to fill it.
const longestTrial = time.Hour

func (h heat) try(ctx context.Context, e entrant) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, longestTrial)
	defer cancel()
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	figure, err := e.run(ctx)
	if err == nil && figure == 0 && h.unit == perSecond {
		err = errors.New("nothing was completed")
	}
	return figure, err
}

func median(figures []float64) float64 {
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
