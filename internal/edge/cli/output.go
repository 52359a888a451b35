package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/term"

	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
)

// output writes for people, or for scripts. Results go to stdout, and all else to stderr.
type output struct {
	stdout, stderr io.Writer
	json           bool
}

// show prints v as JSON if that was asked for, and otherwise calls forPeople.
func (o output) show(v any, forPeople func()) error {
	if !o.json {
		forPeople()
		return nil
	}
	encoder := json.NewEncoder(o.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func (o output) say(format string, args ...any) {
	fmt.Fprintln(o.stdout, clean.Text(fmt.Sprintf(format, args...), limit.Text))
}

// aside is o for what a person should see and a script should not have to parse.
func (o output) aside() output { return output{stdout: o.stderr, stderr: o.stderr} }

// table prints rows under a header whose columns are separated by tabs. A nil cell is left blank.
func (o output) table(header string, rows [][]any) {
	w := tabwriter.NewWriter(o.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, header)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cell == nil {
				continue
			}
			// Ids and errors come from outside: they may neither break a row nor steer the terminal.
			cells[i] = clean.Line(fmt.Sprint(cell), limit.Text)
			if cells[i] == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // nobody is left to tell that stdout is closed
}

// asYAML goes by way of JSON, and so has the names and the order of the API.
func asYAML(v any) (string, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return "", err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return "", err
	}
	for nodes := []*yaml.Node{&document}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
		nodes[0].Style = 0
	}
	data, err = yaml.Marshal(&document)
	return string(data), err
}

// progress is one line on stderr that is written over on a terminal, and that
// elsewhere is repeated every few seconds.
type progress struct {
	w        io.Writer
	terminal bool
	last     time.Time
}

func (o output) progress() *progress {
	return &progress{w: o.stderr, terminal: isTerminal(o.stderr), last: time.Now()}
}

func (p *progress) update(line string) {
	if p.terminal {
		fmt.Fprint(p.w, "\r\x1b[K"+line)
	} else if time.Since(p.last) >= 2*time.Second {
		fmt.Fprintln(p.w, line)
		p.last = time.Now()
	}
}

func (p *progress) clear() {
	if p.terminal {
		p.update("")
	}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
