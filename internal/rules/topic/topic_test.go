package topic_test

import (
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/rules/topic"
)

func TestWhatAPatternCovers(t *testing.T) {
	for pattern, others := range map[string]struct{ covered, not string }{
		"a.b":       {"a.b", "a a.c a.b.c a.* a.>"},
		"a.*":       {"a.b a.*", "a a.b.c a.> *.b"},
		"a.>":       {"a.b a.b.c a.* a.> a.*.>", "a b.a *.b >"},
		">":         {"a * > a.>", "reknock.delivery.dead reknock.>"},
		"reknock.>": {"reknock.delivery.dead", ">"},
	} {
		for want, list := range map[bool]string{true: others.covered, false: others.not} {
			for other := range strings.FieldsSeq(list) {
				if topic.Covers(pattern, other) != want {
					t.Errorf("that %s covers %s should be %v", pattern, other, want)
				}
			}
		}
	}
}
