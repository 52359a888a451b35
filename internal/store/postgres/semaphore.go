package postgres

import (
	"container/list"
	"context"
	"sync"
)

// semaphore admits callers in the order of their arrival. Unlike that of x/sync it can be resized while it is in use.
type semaphore struct {
	mu         sync.Mutex
	size, held int
	waiting    list.List // of chan struct{}, which is closed when its caller is admitted
}

func (s *semaphore) acquire(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	admitted := make(chan struct{})
	var place *list.Element
	s.change(func() { place = s.waiting.PushBack(admitted) })
	select {
	case <-admitted:
		return nil
	case <-ctx.Done():
	}
	s.change(func() {
		select {
		case <-admitted:
			s.held--
		default:
			s.waiting.Remove(place)
		}
	})
	return ctx.Err()
}

func (s *semaphore) release() { s.change(func() { s.held-- }) }

func (s *semaphore) resize(size int) { s.change(func() { s.size = size }) }

// change calls fn under the lock, and then admits as many as there is room for.
func (s *semaphore) change(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
	for ; s.held < s.size && s.waiting.Len() > 0; s.held++ {
		close(s.waiting.Remove(s.waiting.Front()).(chan struct{}))
	}
}
