package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"regexp"
	"slices"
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

// race has the entrants of a heat take turns, so that a slow minute of the machine does not fall on one alone.
func race(ctx context.Context, heats []heat, runs int) (results, error) {
	all := results{}
	for _, h := range heats {
		for _, e := range slices.Repeat(h.entrants, runs) {
			figure, err := e.run(ctx)
			if err == nil && figure == 0 && h.unit == perSecond {
				err = errors.New("nothing was completed")
			}
			if err != nil {
				return all, fmt.Errorf("%s: %w", h.label(e), err)
			}
			log.Printf("%s: %s %s", h.label(e), number(figure), h.unit)
			all[h.label(e)] = append(all[h.label(e)], figure)
		}
	}
	return all, nil
}

func median(figures []float64) float64 {
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
