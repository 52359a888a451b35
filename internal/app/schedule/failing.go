package schedule

import (
	"strings"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

// Failing returns the names of the schedules whose last tick did not reach all whom it was meant for, and whose next will not either.
// One that a person or the config file has paused is not among them.
func Failing(v *store.View) (names []string, _ error) {
	rows, err := v.SchedulesInTrouble()
	queues := catalog.In(v)
	for i := 0; i < len(rows) && err == nil; i++ {
		var fails bool
		if fails, err = stillFails(&rows[i], queues); fails {
			names = append(names, rows[i].Name)
		}
	}
	return names, err
}

// stillFails looks at the queues as they are now, since the next tick may be a month away.
func stillFails(row *store.Schedule, queues *catalog.Lookup) (bool, error) {
	s, err := decode(row)
	if err != nil || row.Paused {
		return strings.HasPrefix(row.Problem, unreadable), err
	}
	if named := s.settings.Queues; len(named) > 0 {
		accepting, err := countAccepting(queues, named)
		return accepting < len(named), err
	}
	subscribers, err := queues.Subscribers(s.settings.Topic)
	if err != nil {
		return false, err
	}
	accepting, err := countAccepting(queues, subscribers)
	return accepting == 0, err
}

func countAccepting(queues *catalog.Lookup, names []string) (n int, _ error) {
	for _, name := range names {
		if err := queues.Accepts(name); err == nil {
			n++
		} else if refuse.As(err) == nil {
			return 0, err
		}
	}
	return n, nil
}
