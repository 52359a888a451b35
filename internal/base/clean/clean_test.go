package clean_test

import (
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/base/clean"
)

func TestText(t *testing.T) {
	for _, c := range []struct {
		in   string
		size int
		want string
	}{
		{"at send\r\n\tat main", 100, "at send\n\tat main"},
		{"a\x00b\x1b[2J", 100, "a\ufffdb\ufffd[2J"},
		{"a\xffb\u202ec", 100, "a\ufffdb\ufffdc"},
		{"ééé", 5, "éé"},
		{strings.Repeat("\x00", 1000), 7, "\ufffd\ufffd"},
	} {
		if got := clean.Text(c.in, c.size); got != c.want {
			t.Errorf("Text(%q, %d) = %q, want %q", c.in, c.size, got, c.want)
		}
	}
}

func TestLineFoldsWhiteSpace(t *testing.T) {
	if got := clean.Line(" no\r\n\tsuch  number\n", 100); got != "no such number" {
		t.Errorf("got %q", got)
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]bool{
		"shipment:42/v3": true, "order 7/é": true, "👩\u200d🔧": true,
		"a\nb": false, "a\x7f": false, "a\xff": false, "\ufeffa": false, "a\u2028": false,
	} {
		if got := clean.Printable(text); got != want {
			t.Errorf("Printable(%q) = %v", text, got)
		}
	}
}

func TestFoldLeavesWhatErrorsHaveInCommon(t *testing.T) {
	for text, want := range map[string]string{
		"no such number +15550100.":                                 "no such number #.",
		"order 0199c1de-7b1e-7c3a-9f00-aabbccddeeff: not found":     "order #: not found",
		"connect ECONNREFUSED 10.0.3.17:5432 after 1.5s":            "connect ECONNREFUSED #:# after #",
		"mailbox <ann.lee+x@example.com> is full (req_8fKq2)":       "mailbox <#> is full (#)",
		"GET /v1/users/42/orders at api.example.com\n\tin résumé-7": "GET /#/users/#/orders at api.example.com in #",
		"": "",
	} {
		if got := clean.Fold(text); got != want {
			t.Errorf("%q folds to %q", text, got)
		}
	}
}

func TestMask(t *testing.T) {
	for _, private := range []string{
		"ada@example.com", "ada.o'brien+x@mail.example.co.uk", "józef@bücher.example", "用户@例子.广告", `"ada lovelace"@example.com`, "ada@[10.0.0.1]",
		"ada%40example.com", "ada%2540example.com", `ada\u0040example.com`, "ada&#64;example.com", "ada@exam", "ada+list=7@example.com", "555_010_0123", "ada.lovelace@",
		"+15550100123", "555-0100", "+1 (555) 010-0123", "(555) 010 0123", "06.12.34.56.78", "030/1234567", "+44\u00a020\u20117946\u20110958",
		"%2B15550100123", "%2B1%20555%20010%200123", "4242 4242 4242 4242", "078-05-1120", "٠١٠١٢٣٤٥٦٧٨", "15550100123@s.example.net",
	} {
		if got := clean.Mask("HTTP 400: to=" + private + ", which is not valid"); got != "HTTP 400: to=***, which is not valid" {
			t.Errorf("%s leaves %s", private, got)
		}
	}
	for _, plain := range []string{"", "HTTP 503 after 30000 ms", "550 5.1.1 no such user", "at send (/app/node_modules/@scope/x.js:120:15)", "10.0.0.5:5432", "code 21211"} {
		if got := clean.Mask(plain); got != plain {
			t.Errorf("%s became %s", plain, got)
		}
	}
}

func TestAClassIsMaskedUnlessItIsALabel(t *testing.T) {
	for given, want := range map[string]string{
		"meta:2018001": "meta:2018001", "invalid_phone": "invalid_phone", "no stock": "no stock", "": "",
		"+15550100123": "***", "15550100123": "***", "bad to: 555-0100": "bad to: ***", "unknown ada.lovelace@example.com": "unknown ***",
	} {
		if got := clean.Class(given, 20); got != want {
			t.Errorf("%q became %q", given, got)
		}
	}
}
