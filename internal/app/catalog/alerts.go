package catalog

import (
	"cmp"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
)

// DefaultResolveAfter also holds for the alerts that are not a queue's.
const DefaultResolveAfter = client.Duration(5 * time.Minute)

func withAlertDefaults(a client.AlertSettings) client.AlertSettings {
	const minute = client.Duration(time.Minute)
	a.DeadlineWithin = cmp.Or(a.DeadlineWithin, 2*minute)
	a.OldestDue = cmp.Or(a.OldestDue, 15*minute)
	a.DLQDepth = cmp.Or(a.DLQDepth, 100)
	a.DLQAge = cmp.Or(a.DLQAge, 60*minute)
	a.ProviderDown = cmp.Or(a.ProviderDown, minute)
	a.NoWorker = cmp.Or(a.NoWorker, 2*minute)
	a.ResolveAfter = cmp.Or(a.ResolveAfter, DefaultResolveAfter)
	if len(a.Off) == 0 {
		a.Off = nil
	}
	return a
}

func checkAlerts(a client.AlertSettings) error {
	within := func(field string, d client.Duration) error {
		return refuse.UnlessWithin("alerts."+field, d, time.Millisecond, limit.Delay)
	}
	return cmp.Or(
		within("deadline_within", a.DeadlineWithin),
		within("oldest_due", a.OldestDue),
		within("dlq_age", a.DLQAge),
		within("provider_down", a.ProviderDown),
		refuse.UnlessWithin("alerts.no_worker", a.NoWorker, limit.MinNoWorker, limit.ChartSpan),
		within("resolve_after", a.ResolveAfter),
		refuse.UnlessFew("alerts.off", len(a.Off), limit.Classes),
	)
}
