package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestFilesThatWindowsJoinedReadAsOne(t *testing.T) {
	got := numbered(t, strings.NewReader("\ufeff{}\r\n\ufeff\r\n\ufeff{}\t\r\n{}\x1a\r\n\x1a"))
	if want := []string{"1 {}", "3 {}", "4 {}"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALineThatWasBadlySavedSaysHow(t *testing.T) {
	for text, cause := range map[string]string{
		"{\"entity\":\"caf\xe9\"}": "not UTF-8",
		"{\x00}\x00":               "UTF-16",
		"{}\r{}\r":                 "CR without an LF",
		"[{},{}]":                  "begins a list",
		"{\n  \"payload\": 1\n}":   "several lines",
	} {
		if l := <-readLines(t.Context(), strings.NewReader(text)); l.refusal == nil || !strings.Contains(l.refusal.Error(), cause) {
			t.Errorf("%q: got %v, want %q", text, l.refusal, cause)
		}
	}
}
