package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// report is of whatever has run.
type report struct {
	heats   []heat
	results results
	setting string
}

// goals adds a comparison for each entrant that has run in another build too.
func (r report) goals() []goal {
	all := slices.Clone(goals)
	for _, h := range r.heats {
		for _, e := range h.entrants {
			all = append(all, goal{title: h.label(e) + " against the other build", heat: h.name, ours: e.name, theirs: otherBuild(e.name)})
		}
	}
	return all
}

// tables are in Markdown.
func (r report) tables() string {
	var text strings.Builder
	text.WriteString(r.setting + "\n| Goal | Wanted | Measured | |\n|---|---|---|---|\n")
	for _, g := range r.goals() {
		if figure, measured := r.standing(g); measured {
			fmt.Fprintf(&text, "| %s | %s | %s | %s |\n", g.title, g.wanted(), g.format(figure, "×"), g.verdict(figure))
		}
	}
	text.WriteString("\n| Measure | Of | Median | Range |\n|---|---|---|---|\n")
	for _, h := range r.heats {
		title := h.name + ", " + h.unit
		for _, e := range h.entrants {
			if all := r.results[h.label(e)]; len(all) > 0 {
				fmt.Fprintf(&text, "| %s | %s | %s | %s to %s |\n", title, e.name, number(median(all)), number(slices.Min(all)), number(slices.Max(all)))
				title = ""
			}
		}
	}
	return text.String()
}

// verdicts has a line for each goal, such as "B against RabbitMQ: 1.23x".
func (r report) verdicts() (lines string) {
	for _, g := range r.goals() {
		if figure, measured := r.standing(g); measured {
			lines += g.title + ": " + g.format(figure, "x") + "\n"
		}
	}
	return lines
}

func (r report) standing(g goal) (figure float64, measured bool) {
	ours, theirs := r.results[label(g.heat, g.ours)], r.results[label(g.heat, g.theirs)]
	if g.theirs == "" {
		theirs = []float64{1}
	}
	if len(ours) == 0 || len(theirs) == 0 || median(theirs) == 0 {
		return 0, false
	}
	return median(ours) / median(theirs), true
}

func (g goal) format(figure float64, times string) string {
	if g.theirs == "" {
		times = ""
	}
	return fmt.Sprintf("%.2f%s", figure, times)
}

func (g goal) wanted() string {
	switch {
	case g.least > 0:
		return "at least " + g.format(g.least, "×")
	case g.most > 0:
		return "at most " + g.format(g.most, "×")
	}
	return ""
}

func (g goal) verdict(figure float64) string {
	if figure < g.least || g.most > 0 && figure > g.most {
		return "**short**"
	}
	return ""
}

// number has three significant digits, which is more than most runs agree on.
func number(figure float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(figure, 'g', 3, 64), 64) // it is a number
	if math.Abs(rounded) < 1000 {
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return message.NewPrinter(language.English).Sprint(int(rounded))
}

// The tables stand between these in a page.
const beginMark, endMark = "<!-- make bench writes from here -->\n", "<!-- to here -->\n"

func aroundTables(page string) (before, after string, _ error) {
	text, err := os.ReadFile(page)
	before, rest, _ := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), beginMark)
	_, after, found := strings.Cut(rest, endMark)
	if err == nil && !found {
		err = fmt.Errorf("%s needs the lines %q and %q", page, beginMark, endMark)
	}
	return before, after, err
}

// checkPage spares an hour of runs whose tables have nowhere to go.
func checkPage(page string) (err error) {
	if page != "" {
		_, _, err = aroundTables(page)
	}
	return err
}

func (r report) publish(page string) error {
	before, after, err := aroundTables(page)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(filepath.Dir(page), "bench.svg"), r.chart(), 0o644); err != nil {
		return err
	}
	return os.WriteFile(page, []byte(before+beginMark+r.tables()+endMark+after), 0o644)
}
