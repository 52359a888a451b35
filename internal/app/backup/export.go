package backup

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/store"
)

// Export writes a store as of one moment, a row at a time, and returns how many there were.
func Export(ctx context.Context, db string, to io.Writer, progress Progress) (rows int, err error) {
	out, digest := bufio.NewWriterSize(to, 1<<16), sha256.New()
	write := func(text []byte, err error) error {
		if err == nil {
			_, err = io.MultiWriter(out, digest).Write(append(text, '\n'))
		}
		return err
	}
	err = store.Inspect(ctx, db, func(s *store.Snapshot) error {
		extent, err := s.Extent()
		if err != nil {
			return err
		}
		if err := write(json.Marshal(header{formatName, store.Version, client.Time(s.At), extent.Rows, extent.LastID})); err != nil {
			return err
		}
		text := make([]byte, 0, 1<<12)
		return s.Rows(func(t *store.Table, row store.Row) error {
			rows++
			progress("exporting", rows, extent.Rows)
			return write(appendRow(text, t, row), nil)
		})
	})
	if err == nil {
		err = write(json.Marshal(line{End: true, SHA256: hex.EncodeToString(digest.Sum(nil))}))
	}
	if err != nil {
		return 0, err
	}
	return rows, out.Flush()
}

// ExportTo is Export into a file.
func ExportTo(ctx context.Context, db string, to File, progress Progress) (rows int, err error) {
	file, err := to.begin(db)
	if err != nil {
		return 0, err
	}
	defer file.discard()
	if rows, err = Export(ctx, db, file, progress); err != nil {
		return 0, err
	}
	return rows, file.keep()
}
