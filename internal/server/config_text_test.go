package server_test

import (
	"strings"
	"testing"
)

func TestWhatDoesNotShowInAConfigIsNamedWithItsLine(t *testing.T) {
	const first = "queues:\r\n  - name: a\r\n"
	for text, want := range map[string]string{
		first + "# caf\xe9\r\n":                     "line 3: it is not UTF-8",
		first + "\x1a":                              "line 3: it has the control character U+001A (Ctrl-Z)",
		"q\x00u\x00":                                "line 1: it has NUL bytes, as UTF-16 does",
		first + "\tlease: 1m":                       "tab",
		"queues:\n\t- name: a":                      "never with tabs",
		first + "    lease:\u00a01m\n":              "line 3 has a no-break space",
		first + "\u00a0\u00a0\u00a0\u00a0lease: 1m": "line 3 has a no-break space",
		first + "\ufeffproviders: []":               "line 3 has a byte order mark",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\ngave: %v\nwant: %s", text, err, want)
		}
	}
	mustLoad(t, first+"# note:\u00a0\ufffd\n")
}
