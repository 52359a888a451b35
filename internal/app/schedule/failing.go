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
	for _, name := range s.settings.Queues {
		if _, err := queues.Queue(name); refuse.As(err) != nil {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	if len(s.settings.Queues) > 0 {
		return false, nil
	}
	subscribers, err := queues.Subscribers(s.settings.Topic)
	return len(subscribers) == 0, err
}
