package topic

import (
	"slices"
	"strings"
)

// A pattern is indexed under one anchor: a part of it that every topic which it matches also has. A topic is then tried
// only against the patterns under its own anchors. An anchor is a run of first words, as in "order.eu", or a single
// word in its place, as in "*.*.paid".

// Crowded is the number of patterns under a prefix from which a further one looks for another anchor.
const Crowded = 16

// Anchors returns those of a topic. The Anchor of each pattern that matches it is among them.
func Anchors(topic string) []string {
	anchors := append([]string{"", topic}, wordAnchors(strings.Split(topic, "."), 1)...)
	for i := range len(topic) {
		if topic[i] == '.' {
			anchors = append(anchors, topic[:i])
		}
	}
	return anchors
}

// Choices returns the anchors that would do for a pattern. The first is its words before any wildcard.
func Choices(pattern string) []string {
	words := strings.Split(pattern, ".")
	wildcard := slices.IndexFunc(words, isWildcard)
	if wildcard < 0 {
		return []string{pattern}
	}
	return append([]string{strings.Join(words[:wildcard], ".")}, wordAnchors(words, wildcard)...)
}

// Anchor picks one of the Choices, given how many patterns each has, and counts the pattern there.
func Anchor(pattern string, counts map[string]int) string {
	choices := Choices(pattern)
	anchor := choices[0]
	if counts[anchor] >= Crowded {
		anchor = slices.MinFunc(choices, func(a, b string) int { return counts[a] - counts[b] })
	}
	counts[anchor]++
	return anchor
}

func wordAnchors(words []string, from int) (anchors []string) {
	for i := from; i < len(words); i++ {
		if !isWildcard(words[i]) {
			anchors = append(anchors, strings.Repeat("*.", i)+words[i])
		}
	}
	return anchors
}
