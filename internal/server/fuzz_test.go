package server_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/reknock/reknock/internal/server"
)

const variableValue = `x": [y] # ${AGAIN}`

// loader reads configs in an environment that has one variable, V.
func loader(f *testing.F) func(*testing.T, string) (server.Config, error) {
	path := filepath.Join(f.TempDir(), "reknock.yaml")
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); name != "" {
			f.Setenv(name, "")
		}
	}
	f.Setenv("V", variableValue)
	return func(t *testing.T, text string) (server.Config, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		config, err := server.LoadConfig(path, nil)
		if err != nil && !strings.HasPrefix(err.Error(), path+", ") {
			t.Errorf("%q gives an error without the file: %v", text, err)
		}
		return config, err
	}
}

// mayNameAFile looks for the keys that have the check read one, however they are spelled.
func mayNameAFile(node *yaml.Node) bool {
	return slices.Contains([]string{"tls", "outbox", "timezone"}, node.Value) || node.Tag == "!!binary" || slices.ContainsFunc(node.Content, mayNameAFile)
}

func anyDocumentMayNameAFile(text string) bool {
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if documents.Decode(&document) != nil {
			return false
		} else if mayNameAFile(&document) {
			return true
		}
	}
}

var lineInError = regexp.MustCompile(`^.*?reknock.yaml, line (\d+): `)

func FuzzAConfigReadsTheSameOnWindowsOrIsRefusedAtALine(f *testing.F) {
	for _, seed := range []string{
		"queues:\n  - &a {name: a, topics: [a.*], lease: 30s, retry: {max_attempts: 5}}\n  - <<: *a\n    name: 007\n",
		"queues:\n  - name: q\n    push:\n      webhook:\n        url: https://example.com/$${x}\n        headers: {A: \"${V}\"}\n",
		"providers: [{name: p, rate: 10/s}]\n",
		"schedules:\n  - name: s\n    cron: '@daily'\n    topic: t\n    payload:\n      a: [1.10, ~, true]\n      b: |\n        é\n        ${V}\n",
		"connectors: [{name: c, redis: {url: 'redis://h.invalid'}}]\nsources: [{name: s, broker: {topic: t, connector: c, from: a}}]\n",
		"connectors: [{name: k, kafka: {brokers: ['h.invalid:1']}}, {name: m, smtp: {url: 'smtp://h.invalid', from: a@b.c}}]\n",
		"---\n---\n[1]\n", "? [a]\n: b\n", "queues: &a [*a]\n", "queues:\n\t- name: ${UNSET}\n",
	} {
		f.Add(seed)
	}
	load := loader(f)
	f.Fuzz(func(t *testing.T, text string) {
		if text = "#\n" + text; anyDocumentMayNameAFile(text) { // a byte order mark is only one at the start
			return
		}
		want, err := load(t, text)
		if at := lineInError.FindStringSubmatch(fmt.Sprint(err)); at != nil {
			if n, _ := strconv.Atoi(at[1]); n < 1 || n > len(text) {
				t.Errorf("%q has no such line: %v", text, err)
			}
		}
		if strings.Contains(text, "\r") || !utf8.ValidString(text) {
			return
		}
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		for _, saved := range []string{"\ufeff" + crlf, utf16} {
			if got, savedErr := load(t, saved); (err == nil) != (savedErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
				t.Errorf("%q reads as %+v, %v, and not as %+v, %v", saved, got, savedErr, want, err)
			}
		}
	})
}

// expanded is what a text with variables stands for.
func expanded(text string) (string, error) {
	var result strings.Builder
	for text != "" {
		part, size := text[:1], 1
		switch {
		case strings.HasPrefix(text, "$${"):
			part, size = "${", 3
		case strings.HasPrefix(text, "${V}"):
			part, size = variableValue, 4
		case strings.HasPrefix(text, "${"):
			return "", errors.New("no variable that is set")
		}
		result.WriteString(part)
		text = text[size:]
	}
	return result.String(), nil
}

func FuzzVariablesAreExpandedOnceAndAsText(f *testing.F) {
	for _, seed := range []string{"", "a ${V} b", "$${V}", "$$${V}", "${V}${V}", "${", "${1}", "${UNSET}", "$V", "null", "<<"} {
		f.Add(seed)
	}
	load := loader(f)
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		config, err := load(t, "schedules: [{name: s, cron: '@daily', topic: t, payload: "+strconv.QuoteToASCII(text)+"}]")
		want, wantErr := expanded(text)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("%q gives %v, and not %v", text, err, wantErr)
		} else if err != nil {
			return
		}
		var got string
		if err := json.Unmarshal(config.Schedules[0].Payload, &got); err != nil || got != want {
			t.Errorf("%q reads as %s, and not as %q", text, config.Schedules[0].Payload, want)
		}
	})
}

func FuzzAPayloadOfJSONKeepsItsMeaningAndItsDigits(f *testing.F) {
	for _, seed := range []string{`{"z":9007199254740993,"a":[1.10,-0,1E5,true,null,"5"]}`, `1e999`, `123456789012345678901234567890`, `{"<<":{}}`, `"\u00e9"`} {
		f.Add(seed)
	}
	load := loader(f)
	f.Fuzz(func(t *testing.T, payload string) {
		// YAML takes some characters beyond ASCII for line breaks.
		if !json.Valid([]byte(payload)) || strings.ContainsFunc(payload, func(r rune) bool { return r > '~' }) {
			return
		}
		want := withDigits(payload)
		config, err := load(t, "schedules: [{name: s, cron: '@daily', topic: t, payload: "+payload+"}]")
		if err != nil || strings.Contains(fmt.Sprint(want), "${") { // not all JSON is YAML
			return
		}
		if got := string(config.Schedules[0].Payload); !reflect.DeepEqual(withDigits(got), want) {
			t.Errorf("%s reads as %s", payload, got)
		}
	})
}

func withDigits(valid string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(valid))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}
