// Package jq rewrites payloads with an expression of the language jq.
package jq

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"
)

// patience is how long an expression may run on one payload.
const patience = 5 * time.Second

// Program is an expression that has been compiled. It can read neither files nor the environment.
type Program struct {
	// ID is the same for expressions that differ only in their spacing and their comments.
	ID   string
	code *gojq.Code
}

// Compile reads an expression.
func Compile(expression string) (*Program, error) {
	query, err := gojq.Parse(expression)
	if err != nil {
		return nil, err
	}
	code, err := gojq.Compile(query)
	digest := sha256.Sum256([]byte(query.String()))
	return &Program{fmt.Sprintf("jq-%x", digest[:8]), code}, err
}

// Rewrite returns nil if the expression gives nothing, or what it was given. Numbers keep all of their digits, and keys come out sorted.
func (p *Program) Rewrite(ctx context.Context, payload []byte) ([]byte, error) {
	if !jsontext.Value(payload).IsValid() {
		return nil, errors.New("the payload has a key twice, or text that is not Unicode, and would not survive the expression")
	}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	before, _ := gojq.Marshal(value) // it never fails
	results, err := p.run(ctx, value)
	if len(results) == 0 || err != nil {
		return nil, err
	}
	switch after, _ := gojq.Marshal(results[0]); {
	case len(results) > 1:
		return nil, errors.New("the expression gives more than one value")
	case bytes.Equal(before, after):
		return nil, nil
	case string(after) == "null", before[0] == '{' && after[0] != '{' && after[0] != '[':
		return nil, errors.New("the expression gives a single value or null, which would take the place of the whole payload; to change one field, assign to it, as in .field = 1")
	default:
		return after, nil
	}
}

// run returns the first two results.
func (p *Program) run(ctx context.Context, value any) (results []any, _ error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for outputs := p.code.RunWithContext(ctx, value); len(results) < 2; {
		result, more := outputs.Next()
		if err, failed := result.(error); failed && errors.Is(err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("the expression has run for %s", patience)
		} else if failed || !more {
			return results, err
		}
		results = append(results, result)
	}
	return results, nil
}

// Excerpts makes one line each of two payloads. Of long ones it shows the place where they first differ.
func Excerpts(before, after []byte) (string, string) {
	const width, lead = 200, 40
	before, after = sorted(before), sorted(after)
	from := 0
	for from < min(len(before), len(after)) && before[from] == after[from] {
		from++
	}
	from = max(min(from-lead, max(len(before), len(after))-width), 0)
	excerpt := func(payload []byte) string {
		text := strings.ToValidUTF8(string(payload[min(from, len(payload)):min(from+width, len(payload))]), "")
		if from > 0 {
			text = "…" + text
		}
		if from+width < len(payload) {
			text += "…"
		}
		return text
	}
	return excerpt(before), excerpt(after)
}

// sorted takes the spaces out of JSON and sorts its keys.
func sorted(payload []byte) []byte {
	value := jsontext.Value(payload).Clone()
	_ = value.Compact(jsontext.ReorderRawObjects(true)) // what it cannot read is shown as it is
	return value
}
