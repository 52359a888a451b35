package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/store"
)

// An export is JSON Lines: a header, a line for each row, and a last line by which a whole file is told from a part.

const formatName = "reknock-export"

type header struct {
	Format     string      `json:"format"`
	Version    int         `json:"version"` // that of the schema
	ExportedAt client.Time `json:"exported_at"`
	Rows       int         `json:"rows"`
	LastID     int64       `json:"last_id"`
}

// line is any but the header.
type line struct {
	Table string `json:"table,omitzero"`
	Row   cells  `json:"row,omitzero"`

	End bool `json:"end,omitzero"`
	// SHA256 is of the lines before, each ended by \n alone, so that a file may be saved in any way that keeps its text.
	SHA256 string `json:"sha256,omitzero"`
}

// cells are the values of a row, by column.
type cells map[string]jsontext.Value

// mostCells is far more than any table has. A line has room for millions, which would take long to read and refuse.
const mostCells = 256

var errNoRow = errors.New("not a row")

// UnmarshalJSONFrom refuses a repeated column itself, so that the decoder need not remember the names at every depth.
func (c *cells) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return errNoRow
	}
	for *c = (cells{}); d.PeekKind() != '}'; {
		token, err := d.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		value, err := d.ReadValue()
		if err != nil || (*c)[name] != nil || len(*c) == mostCells {
			return errNoRow
		}
		(*c)[name] = value.Clone()
	}
	_, err := d.ReadToken()
	return err
}

// notText stands for bytes that a JSON string cannot hold.
type notText struct {
	Base64 []byte `json:"base64"`
}

func isExport(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 64))
	return bytes.Contains(start, []byte(formatName))
}

func appendRow(text []byte, t *store.Table, row store.Row) []byte {
	text = append(text, `{"table":"`+t.Name+`","row":`...)
	separator := byte('{')
	for i, c := range t.Columns {
		text = append(append(append(text, separator, '"'), c.Name...), '"', ':')
		text, separator = appendValue(text, row[i]), ','
	}
	return append(text, "}}"...)
}

func appendValue(text []byte, value any) []byte {
	switch v := value.(type) {
	case *int64:
		return strconv.AppendInt(text, *v, 10)
	case *bool:
		return strconv.AppendBool(text, *v)
	case *time.Time:
		if v.IsZero() {
			return append(text, "null"...)
		}
		return appendText(text, []byte(client.Time(*v).String()))
	case *string:
		return appendText(text, []byte(*v))
	}
	return appendText(text, *value.(*[]byte))
}

func appendText(text, value []byte) []byte {
	if !utf8.Valid(value) {
		encoded, _ := json.Marshal(notText{value}) // bytes always encode
		return append(text, encoded...)
	}
	text, _ = jsontext.AppendQuote(text, value) // it refuses only what is not UTF-8
	return text
}

// decodeRow reads a row as that version of the schema has it, and returns it with today's columns. It never quotes a value.
func decodeRow(l line, version int) (*store.Table, store.Row, error) {
	t := store.TableNamed(l.Table)
	if t == nil || t.Since > version {
		return nil, nil, fmt.Errorf("a store has no table %.64q", l.Table)
	}
	row := t.NewRow()
	for i, c := range t.Columns {
		if c.Since > version {
			continue
		}
		if l.Row[c.Name] == nil {
			return nil, nil, fmt.Errorf("%s.%s is missing", t.Name, c.Name)
		} else if decodeValue(l.Row[c.Name], row[i]) != nil {
			return nil, nil, fmt.Errorf("%s.%s has a value of the wrong kind", t.Name, c.Name)
		}
		delete(l.Row, c.Name)
	}
	for name := range l.Row {
		return nil, nil, fmt.Errorf("%s has no column %.64q", t.Name, name)
	}
	return t, row, nil
}

func decodeValue(value jsontext.Value, into any) (err error) {
	if t, ok := into.(*time.Time); ok {
		return json.Unmarshal(value, (*client.Time)(t))
	} else if value.Kind() == 'n' {
		return errors.ErrUnsupported
	}
	switch v := into.(type) {
	case *[]byte:
		*v, err = decodeText(value)
	case *string:
		var text []byte
		text, err = decodeText(value)
		*v = string(text)
	default:
		err = json.Unmarshal(value, into)
	}
	return err
}

func decodeText(value jsontext.Value) ([]byte, error) {
	if value.Kind() != '{' {
		return jsontext.AppendUnquote(nil, value)
	}
	var other notText
	err := json.Unmarshal(value, &other, json.RejectUnknownMembers(true))
	return other.Base64, err
}
