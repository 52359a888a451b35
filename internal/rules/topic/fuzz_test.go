package topic_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/topic"
)

func isPattern(text string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-:/"
	words := strings.Split(text, ".")
	for i, w := range words {
		if w == "" || strings.Trim(w, letters) != "" && w != "*" && (w != ">" || i < len(words)-1) {
			return false
		}
	}
	return len(text) <= limit.ID
}

func matches(pattern, name string) bool {
	form := strings.NewReplacer(".", `\.`, "*", `[^.]+`, ">", `.+`).Replace(pattern)
	return regexp.MustCompile("^"+form+"$").MatchString(name) && (!topic.Own(name) || topic.Own(pattern))
}

// extremes are the shortest topic that a pattern matches and one longer than any pattern, with a word that none can name.
func extremes(pattern string) (short, long string) {
	pattern = strings.ReplaceAll(pattern, "*", "?")
	return strings.ReplaceAll(pattern, ">", "?"), strings.ReplaceAll(pattern, ">", strings.Repeat("?.", limit.ID)+"?")
}

func FuzzAPatternCoversWhatItsRegexpMatches(f *testing.F) {
	seeds := []string{"a.b", "a.*", "*.b.>", ">", "reknock.>", "reknock.a", "a..b", "a.>.b", "a*"}
	for _, pattern := range seeds {
		for _, other := range seeds {
			f.Add(pattern, other)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, other string) {
		valid := isPattern(pattern)
		if err := topic.CheckPatterns([]string{pattern}); valid != (err == nil) {
			t.Fatalf("as a pattern, %q gives %v", pattern, err)
		}
		if err := topic.Check(pattern); (valid && !strings.ContainsAny(pattern, "*>") && !topic.Own(pattern)) != (err == nil) {
			t.Fatalf("as a topic, %q gives %v", pattern, err)
		}
		if valid && isPattern(other) {
			checkCovers(t, pattern, other)
		}
	})
}

func checkCovers(t *testing.T, pattern, other string) {
	short, long := extremes(other)
	want := matches(pattern, short) && matches(pattern, long)
	if topic.Covers(pattern, other) != want {
		t.Errorf("that %s covers %s should be %v", pattern, other, want)
	}
	for _, anchor := range topic.Choices(pattern) {
		if want && (!slices.Contains(topic.Anchors(short), anchor) || !slices.Contains(topic.Anchors(long), anchor)) {
			t.Errorf("%s or %s would not find %s under %s", short, long, pattern, anchor)
		}
	}
}
