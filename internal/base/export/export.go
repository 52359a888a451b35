// Package export writes the items of a list as JSON Lines or as CSV, one by one as they come.
package export

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"iter"
	"reflect"
	"regexp"
	"strings"

	"github.com/reknock/reknock/internal/base/clean"
)

// JSONLines writes each item as the API would, on a line of its own.
func JSONLines[T any](w io.Writer, items iter.Seq2[T, error]) error {
	return each(w, nil, items, func(item T) ([]byte, error) { return encode(item) })
}

// CSV writes a header and a row for each item, with a column for each field that a T can have.
// The fields of an object inside it get columns such as counts.dead, and a list is JSON in one cell.
func CSV[T any](w io.Writer, items iter.Seq2[T, error]) error {
	columns := columnsOf(reflect.TypeFor[T](), "")
	return each(w, []byte(strings.Join(columns, ",")+"\r\n"), items, func(item T) ([]byte, error) {
		data, err := encode(item)
		values := map[string]json.RawMessage{}
		addValues(values, "", data)
		cells := make([]string, len(columns))
		for i, column := range columns {
			cells[i] = cell(values[column])
		}
		return []byte(strings.Join(cells, ",") + "\r\n"), err
	})
}

// each writes nothing, not even the header, for a list that fails at once.
func each[T any](w io.Writer, header []byte, items iter.Seq2[T, error], line func(T) ([]byte, error)) error {
	out := bufio.NewWriter(w)
	for item, err := range items {
		var data []byte
		if err == nil {
			data, err = line(item)
		}
		if err == nil {
			_, err = out.Write(append(header, data...))
		}
		header = nil
		if err != nil {
			return cmp.Or(out.Flush(), err)
		}
	}
	_, err := out.Write(header)
	return cmp.Or(err, out.Flush())
}

func encode(item any) ([]byte, error) {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(item)
	return []byte(line.String()), err
}

func columnsOf(t reflect.Type, path string) (columns []string) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	// A struct such as a time has no fields to show, and is one value.
	if t.Kind() != reflect.Struct || !t.Field(0).IsExported() {
		return []string{path}
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",") // empty for an embedded struct
		columns = append(columns, columnsOf(field.Type, join(path, name))...)
	}
	return columns
}

func addValues(values map[string]json.RawMessage, path string, value json.RawMessage) {
	values[path] = value
	var members map[string]json.RawMessage
	if len(value) > 0 && value[0] == '{' && json.Unmarshal(value, &members) == nil {
		for name, member := range members {
			addValues(values, join(path, name), member)
		}
	}
}

func join(path, name string) string { return strings.Trim(path+"."+name, ".") }

// formula matches where a spreadsheet could begin to read a formula: at the start of a cell, and
// where one that parts cells by semicolons or tabs, or misses the quotes, takes a cell to start.
var formula = regexp.MustCompile(`(^|[;\t\n])([\s\p{Z}"]*[-=+@－＝＋＠])`)

// cell quotes text, and puts an apostrophe before whatever a spreadsheet would run.
func cell(value json.RawMessage) string {
	text := string(value)
	if len(value) == 0 || !strings.ContainsAny(text[:1], `"[{`) {
		return text
	}
	_ = json.Unmarshal(value, &text) // a list or an object stays JSON
	text = formula.ReplaceAllString(clean.Text(text, 3*len(text)), "$1'$2")
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}
