// Package topic has the rules for topics, and for the patterns that queues and tokens name them by.
package topic

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
)

// ownWord begins the topics that are kept for Reknock's own events.
const ownWord = "reknock"

const word = `[A-Za-z0-9_:/-]+`

var (
	topicForm   = regexp.MustCompile(`^(` + word + `\.)*` + word + `$`)
	patternForm = regexp.MustCompile(`^((` + word + `|\*)\.)*(` + word + `|\*|>)$`)
)

// Check refuses a topic that clients cannot publish on.
func Check(topic string) error {
	if len(topic) > limit.ID || !topicForm.MatchString(topic) {
		return refuse.Invalid("topic", "must be words of letters, digits, '_', '-', ':' or '/', joined by dots, "+
			"such as shipment.updated, and %d bytes at most; wildcards belong in a queue's topics", limit.ID)
	}
	if Own(topic) {
		return refuse.Invalid("topic", "begins with %q, which is kept for Reknock's own events", ownWord)
	}
	return nil
}

// Own reports whether a topic is one of those that Reknock itself publishes on.
func Own(topic string) bool {
	first, _, _ := strings.Cut(topic, ".")
	return first == ownWord
}

// CheckPatterns refuses what cannot be the topics field of a queue or a token.
func CheckPatterns(patterns []string) error {
	for i, pattern := range patterns {
		if err := CheckPattern(fmt.Sprintf("topics[%d]", i), pattern); err != nil {
			return err
		}
	}
	return refuse.UnlessFew("topics", len(patterns), limit.Topics)
}

// CheckPattern refuses a field that is no pattern.
func CheckPattern(field, pattern string) error {
	if len(pattern) > limit.ID || !patternForm.MatchString(pattern) {
		return refuse.Invalid(field, "must be a dotted name such as shipment.updated, of %d bytes at most, "+
			"in which '*' may stand for a whole word and a final '>' for the rest", limit.ID)
	}
	return nil
}

// Covers reports whether pattern matches a topic, or every topic that another pattern does.
func Covers(pattern, other string) bool {
	want, got := strings.Split(pattern, "."), strings.Split(other, ".")
	if isWildcard(want[0]) && got[0] == ownWord {
		return false
	}
	for i, w := range want {
		switch {
		case i == len(got):
			return false
		case w == ">":
			return true
		case w != got[i] && (w != "*" || got[i] == ">"):
			return false
		}
	}
	return len(want) == len(got)
}

// IsLiteral reports whether a pattern matches only itself.
func IsLiteral(pattern string) bool {
	return !slices.ContainsFunc(strings.Split(pattern, "."), isWildcard)
}

func isWildcard(w string) bool { return w == "*" || w == ">" }
