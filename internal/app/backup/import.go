package backup

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/textfile"
	"github.com/reknock/reknock/internal/store"
)

// ErrBadExport wraps whatever is the fault of the file.
var ErrBadExport = errors.New("nothing was imported")

// Import fills a store from an export in UTF-8, in whole or not at all. It is for a move, so nothing is put in doubt.
func Import(ctx context.Context, from io.Reader, to Destination, progress Progress) (Report, error) {
	r := newReader(from)
	h, err := r.header()
	if err != nil {
		return Report{}, err
	}
	if h.Version > store.Version {
		return Report{}, fmt.Errorf("%w: a newer Reknock wrote it (version %d, and this one knows up to %d); upgrade", ErrBadExport, h.Version, store.Version)
	}
	var report Report
	err = store.Load(ctx, to.DB, func(l *store.Loader) error {
		done := 0
		err := r.rows(h.Version, func(t *store.Table, row store.Row) error {
			done++
			progress("importing", done, h.Rows)
			return l.Add(t, row)
		})
		if err != nil {
			return err
		}
		if err := l.End(h.LastID); err != nil {
			return err
		}
		report, err = to.approve(ctx, l, progress)
		return err
	})
	if errors.Is(err, store.ErrMisfit) {
		err = fmt.Errorf("%w: %w", ErrBadExport, err)
	}
	return report, err
}

// reader reads the lines that are not blank.
type reader struct {
	from   *bufio.Reader
	text   []byte
	number int
	digest hash.Hash
}

func newReader(from io.Reader) *reader {
	return &reader{from: bufio.NewReaderSize(from, 1<<16), digest: sha256.New()}
}

// next returns nil at the end.
func (r *reader) next() ([]byte, error) {
	for {
		if err := r.readLine(); err != nil || len(r.text) == 0 {
			return nil, err
		}
		r.number++
		if text := bytes.Trim(r.text, " \t\r\n\x1a"); len(text) > 0 { // the last is how some Windows tools end a file
			return text, nil
		}
	}
}

// readLine is not a bufio.Scanner's, which would search all of a long line again after each read.
func (r *reader) readLine() error {
	for r.text = r.text[:0]; len(r.text) <= limit.ExportLine; {
		part, err := r.from.ReadSlice('\n')
		r.text = append(r.text, part...)
		if errors.Is(err, io.EOF) {
			return nil
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
	return fmt.Errorf("%w: line %d is over %d bytes, which no line of an export is", ErrBadExport, r.number+1, limit.ExportLine)
}

func (r *reader) sum(text []byte) {
	r.digest.Write(text)
	r.digest.Write([]byte{'\n'})
}

func (r *reader) header() (h header, _ error) {
	text, err := r.next()
	switch {
	case err != nil:
		return h, err
	case text == nil:
		return h, fmt.Errorf("%w: the file is empty", ErrBadExport)
	case bytes.HasPrefix(text, []byte("SQLite format 3")):
		return h, fmt.Errorf("%w: this is a backup, and no export; use reknock restore", ErrBadExport)
	case bytes.HasPrefix(text, []byte("\x1f\x8b")):
		return h, fmt.Errorf("%w: the file is compressed; pipe it through gunzip", ErrBadExport)
	case textfile.Misread(text) != "":
		return h, fmt.Errorf("%w: %s", ErrBadExport, textfile.Misread(text))
	case bytes.Contains(text, []byte("}\r{")):
		return h, fmt.Errorf("%w: %s", ErrBadExport, textfile.LoneCR)
	case json.Unmarshal(text, &h, jsontext.AllowDuplicateNames(true)) != nil || h.Format != formatName || h.Version < 1 || h.LastID < 0:
		return h, fmt.Errorf("%w: line %d is not the header that reknock export writes; for a file of events, use reknock publish", ErrBadExport, r.number)
	}
	r.sum(text)
	return h, nil
}

// rows returns nil only after all of a whole file.
func (r *reader) rows(version int, each func(*store.Table, store.Row) error) error {
	for {
		text, err := r.next()
		var l line
		switch {
		case err != nil:
			return err
		case text == nil:
			return r.cutOff()
		case json.Unmarshal(text, &l, json.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(true)) != nil:
			return r.unreadable(utf8.Valid(text))
		case l.End:
			return r.end(l)
		}
		r.sum(text)
		t, row, err := decodeRow(l, version)
		if err != nil {
			return fmt.Errorf("%w: on line %d, %w", ErrBadExport, r.number, err)
		}
		if err := each(t, row); err != nil {
			return err
		}
	}
}

func (r *reader) cutOff() error {
	return fmt.Errorf("%w: the file is cut off at line %d; copy or export it again", ErrBadExport, r.number)
}

func (r *reader) unreadable(isUTF8 bool) error {
	number := r.number
	if more, err := r.next(); more == nil && err == nil {
		return r.cutOff()
	} else if !isUTF8 {
		return fmt.Errorf("%w: line %d is not UTF-8; use the file as it was exported", ErrBadExport, number)
	}
	return fmt.Errorf("%w: line %d is not a row in JSON", ErrBadExport, number)
}

func (r *reader) end(l line) error {
	if l.SHA256 != "" && l.SHA256 != hex.EncodeToString(r.digest.Sum(nil)) {
		return fmt.Errorf("%w: the file has changed since it was exported; if you meant that, take sha256 out of its last line", ErrBadExport)
	}
	more, err := r.next()
	if more != nil {
		return fmt.Errorf("%w: line %d comes after the end of the export", ErrBadExport, r.number)
	}
	return err
}
