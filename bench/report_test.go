package main

import (
	"context"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scripted has each entrant of B give its figures in turn, and notes who ran.
func scripted(ran *[]string, ours, theirs []float64) []heat {
	entrantWith := func(name string, figures []float64) entrant {
		return entrant{name, func(context.Context) (figure float64, _ error) {
			if *ran = append(*ran, name); len(figures) == 0 {
				return 0, errors.New("it broke")
			}
			figure, figures = figures[0], figures[1:]
			return figure, nil
		}}
	}
	return []heat{{heatB, perSecond, []entrant{entrantWith(reknock, ours), entrantWith(rabbitMQ, theirs)}}}
}

func reportOf(t *testing.T, ours, theirs []float64) report {
	t.Helper()
	var ran []string
	heats := scripted(&ran, ours, theirs)
	results, err := race(t.Context(), heats, len(ours))
	check(t, err)
	if !slices.Equal(ran, slices.Repeat([]string{reknock, rabbitMQ}, len(ours))) {
		t.Errorf("they did not take turns: %v", ran)
	}
	return report{heats: heats, results: results}
}

func TestAReportComparesMedians(t *testing.T) {
	r := reportOf(t, []float64{99_000, 12_345, 500}, []float64{10_000, 9_000, 11_000})
	if got := r.verdicts(); got != "B against RabbitMQ: 1.23x\n" {
		t.Errorf("got %q", got)
	}
	for _, row := range []string{"| B against RabbitMQ | at least 1.10× | 1.23× |  |", "| B, a second | Reknock | 12,300 | 500 to 99,000 |"} {
		if !strings.Contains(r.tables(), row) {
			t.Errorf("no %s in\n%s", row, r.tables())
		}
	}
	if tables := reportOf(t, []float64{99}, []float64{100}).tables(); !strings.Contains(tables, "0.99× | **short**") {
		t.Errorf("a miss is not marked:\n%s", tables)
	}
}

func TestARunThatFailsOrCompletesNothingIsNamed(t *testing.T) {
	for cause, theirs := range map[string][]float64{"it broke": nil, "nothing was completed": {0}} {
		results, err := race(t.Context(), scripted(new([]string), []float64{1}, theirs), 1)
		if err == nil || err.Error() != "B: RabbitMQ: "+cause || len(results) != 1 {
			t.Errorf("got %v and %v", results, err)
		}
	}
}

func TestEveryGoalIsOfEntrantsThatRun(t *testing.T) {
	for _, g := range goals {
		for _, name := range slices.DeleteFunc([]string{g.ours, g.theirs}, func(name string) bool { return name == "" }) {
			if only := regexp.MustCompile("^" + regexp.QuoteMeta(label(g.heat, name)) + "$"); len(choose(newBench(1, 1).heats(), only)) != 1 {
				t.Errorf("%s: nothing is called %s", g.title, only)
			}
		}
	}
}

func TestPublishingReplacesOnlyTheTables(t *testing.T) {
	r, page := reportOf(t, []float64{2}, []float64{1}), filepath.Join(t.TempDir(), "page.md")
	check(t, os.WriteFile(page, []byte("before\n"+beginMark+"old\n"+endMark+"after\n"), 0o600))
	check(t, r.publish(page))
	if text, _ := os.ReadFile(page); string(text) != "before\n"+beginMark+r.tables()+endMark+"after\n" {
		t.Errorf("got %s", text)
	}
	var chart struct {
		Labels []string `xml:"text"`
	}
	svg, _ := os.ReadFile(filepath.Join(filepath.Dir(page), "bench.svg"))
	if err := xml.Unmarshal(svg, &chart); err != nil || !slices.Contains(chart.Labels, rabbitMQ) {
		t.Errorf("the chart has %v (%v)", chart.Labels, err)
	}
}

func TestAnotherBuildEntersBehindThisOneAndIsComparedWithIt(t *testing.T) {
	b := newBench(1, 1)
	b.beside("/other")
	heats := choose(b.heats(), regexp.MustCompile(`^B: (Reknock|RabbitMQ)(, other build)?$`))
	var names []string
	for _, e := range heats[0].entrants {
		names = append(names, e.name)
	}
	if !slices.Equal(names, []string{reknock, "Reknock, other build", rabbitMQ}) {
		t.Errorf("the entrants are %q", names)
	}
	r := report{heats: heats, results: results{"B: Reknock": {13}, "B: Reknock, other build": {10}}}
	if got := r.verdicts(); got != "B: Reknock against the other build: 1.30x\n" {
		t.Errorf("got %q", got)
	}
}
