package store

import (
	"cmp"
	"slices"

	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store/dialect"
)

// subscription is one topic pattern of a queue. The column prefix has its anchor: see topic.Anchor.
type subscription struct{ anchor, queue, pattern string }

const subscriptionColumns = "prefix, queue, pattern"

func subscriptionFields(s *subscription) []any { return []any{&s.anchor, &s.queue, &s.pattern} }

var intoSubscriptions = dialect.Into("subscriptions", subscriptionColumns)

// subscriptions is those that may match some topics.
type subscriptions struct {
	byAnchor map[string][]subscription
	matched  map[string][]string // queues, by topic
}

func (v *View) querySubscriptions(topics []string, into *subscriptions) error {
	*into = subscriptions{map[string][]subscription{}, map[string][]string{}}
	if len(topics) == 0 {
		return nil
	}
	anchors := map[string]bool{}
	for _, name := range slices.Compact(slices.Clone(topics)) {
		for _, anchor := range topic.Anchors(name) {
			anchors[anchor] = true
		}
	}
	sql := selectFrom("subscriptions", subscriptionColumns) + ` WHERE prefix ` + v.conn.OneOf("$1")
	return v.conn.Query(sql, []any{sortedKeys(anchors)}, func(scan dialect.Scanner) error {
		var s subscription
		scan(subscriptionFields(&s)...)
		into.byAnchor[s.anchor] = append(into.byAnchor[s.anchor], s)
		return nil
	})
}

func (all subscriptions) addQueues(names map[string]bool) {
	for _, list := range all.byAnchor {
		for _, s := range list {
			names[s.queue] = true
		}
	}
}

// matching returns the names of the queues that match a topic: sorted, and each once.
func (all subscriptions) matching(name string) []string {
	queues, known := all.matched[name]
	if known {
		return queues
	}
	for _, anchor := range topic.Anchors(name) {
		for _, s := range all.byAnchor[anchor] {
			if topic.Covers(s.pattern, name) {
				queues = append(queues, s.queue)
			}
		}
	}
	slices.Sort(queues)
	all.matched[name] = slices.Compact(queues)
	return all.matched[name]
}

// Subscribers is that of WorkingSet, for one topic.
func (v *View) Subscribers(topic string) ([]string, error) {
	var found subscriptions
	err := cmp.Or(v.querySubscriptions([]string{topic}, &found), v.conn.Send())
	return found.matching(topic), err
}

func (tx *Tx) subscribe(queue string, patterns []string) error {
	if err := tx.exec(`DELETE FROM subscriptions WHERE queue = $1`, queue); err != nil {
		return err
	}
	patterns = slices.Compact(slices.Sorted(slices.Values(patterns)))
	counts, err := tx.anchorCounts(patterns)
	if err != nil {
		return err
	}
	return tx.insert(intoSubscriptions, dialect.Mapped(patterns, func(p string) []any { return []any{topic.Anchor(p, counts), queue, p} })...)
}

// anchorCounts asks only about the patterns that have a choice.
func (v *View) anchorCounts(patterns []string) (map[string]int, error) {
	var anchors []string
	for _, pattern := range patterns {
		if choices := topic.Choices(pattern); len(choices) > 1 {
			anchors = append(anchors, choices...)
		}
	}
	counts := map[string]int{}
	if len(anchors) == 0 {
		return counts, nil
	}
	return counts, v.each(`SELECT prefix, count(*) FROM subscriptions WHERE prefix `+v.conn.OneOf("$1")+` GROUP BY prefix`, []any{anchors}, func(scan dialect.Scanner) error {
		var anchor string
		var n int
		scan(&anchor, &n)
		counts[anchor] = n
		return nil
	})
}

// spreadSubscriptions picks each anchor again. Version 1 kept all patterns under their prefixes, however crowded.
func spreadSubscriptions(c dialect.Conn) error {
	all, err := dialect.Collect(c, selectFrom("subscriptions", subscriptionColumns)+` ORDER BY queue, pattern`, nil, subscriptionFields)
	counts := map[string]int{}
	for i := 0; i < len(all) && err == nil; i++ {
		if s, anchor := all[i], topic.Anchor(all[i].pattern, counts); anchor != s.anchor {
			err = c.Exec(`UPDATE subscriptions SET prefix = $1 WHERE prefix = $2 AND queue = $3 AND pattern = $4`, anchor, s.anchor, s.queue, s.pattern)
		}
	}
	return err
}
