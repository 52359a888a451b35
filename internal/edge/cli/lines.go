package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"unicode"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/textfile"
)

// longestLine has room for the largest payload and all else that an event may hold.
const longestLine = 2 * limit.Payload

// line is one line of input that is not blank, or the reason why there is none.
type line struct {
	number  int
	text    []byte
	refusal error // of this line alone
	err     error // of the input as a whole
}

// readLines reads ahead of its caller.
func readLines(ctx context.Context, input io.Reader) <-chan line {
	lines := make(chan line, 32)
	reader := bufio.NewReaderSize(textfile.AsUTF8(input), longestLine)
	go func() {
		defer close(lines)
		for number, more := 1, true; more; number++ {
			var l line
			l, more = readLine(reader)
			if len(l.text) == 0 && l.refusal == nil && l.err == nil {
				continue
			}
			l.number = number
			select {
			case lines <- l:
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}

func readLine(reader *bufio.Reader) (l line, more bool) {
	text, err := reader.ReadSlice('\n')
	l.text = bytes.Clone(bytes.TrimFunc(text, isPadding))
	l.refusal = unlessWellSaved(l.text)
	for errors.Is(err, bufio.ErrBufferFull) {
		l = line{refusal: refuse.With(client.CodeTooLarge, "it is too long; a payload may be %d bytes at most", limit.Payload)}
		_, err = reader.ReadSlice('\n')
	}
	if err != nil && !errors.Is(err, io.EOF) {
		l = line{err: err}
	}
	return l, err == nil
}

// isPadding includes what joining files leaves behind: their byte order marks, and the Ctrl-Z of Windows' copy.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\x1a' }

// unlessWellSaved names the faults of a file that the place of a syntax error would not explain.
func unlessWellSaved(text []byte) error {
	fault := textfile.Misread(text)
	switch {
	case fault != "":
	case bytes.IndexByte(text, '\r') >= 0 && !json.Valid(text):
		fault = textfile.LoneCR
	case bytes.HasPrefix(text, []byte("[")):
		fault = "it begins a list, and JSON Lines has one event a line; convert the file with: jq -c '.[]'"
	case string(text) == "{":
		fault = "it begins an object of several lines, and JSON Lines has one event a line; convert the file with: jq -c ."
	default:
		return nil
	}
	return refuse.With(client.CodeMalformed, "%s", fault)
}
