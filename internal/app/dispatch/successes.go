package dispatch

import (
	"cmp"
	"sync"
	"time"

	"github.com/reknock/reknock/internal/rules/pace"
)

// successMemory is far longer than a call takes to time out.
const successMemory = time.Hour

// successes remembers when the last success on this node began, for each queue and provider. A healthy
// scope stores nothing, and so could not tell that it has been answering for all the time that a call hung.
type successes struct {
	mu sync.Mutex
	// What has not been renewed for two sweeps is forgotten.
	began, older map[scopeKey]time.Time
	sweptAt      time.Time
}

type scopeKey struct {
	level int
	name  string
}

type success struct {
	queue, provider string
	began           time.Time
}

// appendSuccess keeps only the latest of a run in one queue.
func appendSuccess(all []success, next success) []success {
	if len(all) == 0 || all[len(all)-1].queue != next.queue {
		return append(all, next)
	} else if last := &all[len(all)-1]; next.began.After(last.began) {
		*last = next
	}
	return all
}

func (s *successes) note(all []success) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.sweptAt) > successMemory {
		s.sweptAt, s.began, s.older = time.Now(), map[scopeKey]time.Time{}, s.began
	}
	for _, one := range all {
		s.keep(scopeKey{pace.OfQueue, one.queue}, one.began)
		s.keep(scopeKey{pace.OfProvider, one.provider}, one.began)
	}
}

func (s *successes) keep(key scopeKey, began time.Time) {
	if began.After(s.began[key]) {
		s.began[key] = began
	}
}

// since reports for which scopes something has succeeded that began between two times.
func (s *successes) since(of *scopes, from, now time.Time) (overtaken pace.Levels) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range []scopeKey{{pace.OfQueue, of.queue.Name}, {pace.OfProvider, of.provider.Name}} {
		began := cmp.Or(s.began[key], s.older[key])
		overtaken[key.level] = began.After(from) && !began.After(now) // or the clock has been set back
	}
	return overtaken
}
