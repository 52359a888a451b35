// Package textfile reads text as people and Windows save it.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// AsUTF8 reads UTF-8, or what a byte order mark says.
func AsUTF8(input io.Reader) io.Reader {
	return transform.NewReader(input, unicode.BOMOverride(transform.Nop))
}

// Read returns a whole file in UTF-8. It reads no further than it must to refuse one that is too long.
func Read(path string, most int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(AsUTF8(file), int64(most)+1))
	if len(text) > most {
		return nil, fmt.Errorf("%s is over %d bytes, the most that such a file may be", path, most)
	}
	return text, err
}

// Misread says how the encoding of a text is wrong, or returns "".
func Misread(text []byte) string {
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return "it has NUL bytes, as UTF-16 does; save the file as UTF-8"
	case !utf8.Valid(text):
		return "it is not UTF-8; save the file as UTF-8"
	}
	return ""
}

// LoneCR is the fault of a line that cannot be parsed and has a CR in it.
const LoneCR = "it has a CR without an LF; end each line with LF or CRLF"
