package client

import "sync/atomic"

// runAll calls fn for all items concurrently, and does not wait. Calls that return at once share a goroutine.
// Whoever takes an item first makes sure that a spare goroutine is on its way for the rest, so no call waits for another.
func runAll[T any](items []T, fn func(T)) {
	left := make(chan T, len(items))
	for _, item := range items {
		left <- item
	}
	close(left)
	var spare atomic.Bool
	var run func()
	run = func() {
		spare.Store(false)
		for item := range left {
			if len(left) > 0 && spare.CompareAndSwap(false, true) {
				go run()
			}
			fn(item)
		}
	}
	go run()
}
