package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/refuse"
	"github.com/reknock/reknock/internal/store"
)

// ownWord begins the topics that are kept for Reknock's own events.
const ownWord = "reknock"

const word = `[A-Za-z0-9_:/-]+`

var (
	topicForm   = regexp.MustCompile(`^(` + word + `\.)*` + word + `$`)
	patternForm = regexp.MustCompile(`^((` + word + `|\*)\.)*(` + word + `|\*|>)$`)
)

// CheckTopic refuses a topic that clients cannot publish on.
func CheckTopic(topic string) error {
	if len(topic) > limit.ID || !topicForm.MatchString(topic) {
		return refuse.Invalid("topic", "must be words of letters, digits, '_', '-', ':' or '/', joined by dots, "+
			"such as shipment.updated, and %d bytes at most; wildcards belong in a queue's topics", limit.ID)
	}
	if first, _, _ := strings.Cut(topic, "."); first == ownWord {
		return refuse.Invalid("topic", "begins with %q, which is kept for Reknock's own events", ownWord)
	}
	return nil
}

func checkPattern(field, pattern string) error {
	if len(pattern) > limit.ID || !patternForm.MatchString(pattern) {
		return refuse.Invalid(field, "must be a dotted name such as shipment.updated, of %d bytes at most, "+
			"in which '*' may stand for a whole word and a final '>' for the rest", limit.ID)
	}
	return nil
}

func matches(pattern, topic string) bool {
	want, got := strings.Split(pattern, "."), strings.Split(topic, ".")
	for i, w := range want {
		if i == len(got) || !isWildcard(w) && w != got[i] {
			return false
		}
	}
	return len(want) == len(got) || want[len(want)-1] == ">"
}

func isWildcard(w string) bool { return w == "*" || w == ">" }

// subscriptions files each pattern under its words before the first wildcard. A topic
// then has to be tried only against those under its own prefixes, not against all.
func subscriptions(queue string, patterns []string) []store.Subscription {
	var list []store.Subscription
	for _, pattern := range slices.Compact(slices.Sorted(slices.Values(patterns))) {
		words := strings.Split(pattern, ".")
		if i := slices.IndexFunc(words, isWildcard); i >= 0 {
			words = words[:i]
		}
		list = append(list, store.Subscription{Prefix: strings.Join(words, "."), Queue: queue, Pattern: pattern})
	}
	return list
}

// prefixes of a.b are "", a and a.b.
func prefixes(topic string) []string {
	list := []string{"", topic}
	for i := range len(topic) {
		if topic[i] == '.' {
			list = append(list, topic[:i])
		}
	}
	return list
}
