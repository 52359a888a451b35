package export_test

import (
	"encoding/csv"
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/export"
)

type row struct {
	client.Action
	At      client.Time    `json:"at,omitzero"`
	Refused client.Refused `json:"refused"`
	Topics  []string       `json:"topics,omitzero"`
}

func list(last error, rows ...row) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		if !slices.ContainsFunc(rows, func(r row) bool { return !yield(r, nil) }) && last != nil {
			yield(row{}, last)
		}
	}
}

func TestCSVHasAColumnForEveryField(t *testing.T) {
	var out strings.Builder
	full := row{client.Action{Reason: "why"}, client.Time(time.Unix(0, 0)), client.Refused{RedriveLimit: 2}, []string{"a.>", "b"}}
	const want = "reason,at,refused.redrive_limit,refused.past_deadline,topics\r\n" +
		`"why","1970-01-01T00:00:00.000Z",2,0,"[""a.>"",""b""]"` + "\r\n" + `"",,0,0,` + "\r\n"
	if err := export.CSV(&out, list(nil, full, row{})); err != nil || out.String() != want {
		t.Errorf("%s(%v)", &out, err)
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1":              "'=1+1",
		"+15550100":         "'+15550100",
		"-2":                "'-2",
		"@SUM(A1)":          "'@SUM(A1)",
		" \u00a0=1":         "' \u00a0=1",
		"＝1":                "'＝1",
		"\r=1":              "\ufffd=1",
		"a;=1\t+2\n@3":      "a;'=1\t'+2\n'@3",
		`a","=1`:            `a","=1`,
		"a=b, é\x1b[2J <b>": "a=b, é\ufffd[2J <b>",
	} {
		var out strings.Builder
		err := export.CSV(&out, list(nil, row{Action: client.Action{Reason: text}}))
		rows, readErr := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		if err != nil || readErr != nil || len(rows) != 2 || rows[1][0] != want {
			t.Errorf("%q is written as %q (%v, %v)", text, rows, err, readErr)
		}
	}
}

func TestAListThatBreaksOffIsAnError(t *testing.T) {
	lost := errors.New("lost")
	var lines, table strings.Builder
	if err := export.JSONLines(&lines, list(lost, row{}, row{})); !errors.Is(err, lost) || strings.Count(lines.String(), "}\n") != 2 {
		t.Errorf("%s(%v)", &lines, err)
	}
	if err := export.CSV(&table, list(lost)); !errors.Is(err, lost) || table.Len() > 0 {
		t.Errorf("%s(%v)", &table, err)
	}
}
