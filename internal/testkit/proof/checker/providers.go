package checker

import (
	"slices"
	"time"

	"github.com/reknock/reknock/client"
)

// The rules in this file are about what all queues of a provider may do together.

// mostAtOnce returns how many attempts at some deliveries have run at the same time. A late ack hides when its own had ended.
func mostAtOnce(records []*record) (most int) {
	var starts, ends []time.Time
	for _, r := range records {
		for _, a := range r.History {
			if seen, ok := r.firstSeen(a.Attempt); ok && !a.LateAck && seen.Before(a.FinishedAt.Std()) {
				starts, ends = append(starts, seen), append(ends, a.FinishedAt.Std())
			}
		}
	}
	slices.SortFunc(starts, time.Time.Compare)
	slices.SortFunc(ends, time.Time.Compare)
	for i, ended := 0, 0; i < len(starts); i++ {
		for ended < len(ends) && !ends[ended].After(starts[i]) {
			ended++
		}
		most = max(most, i+1-ended)
	}
	return most
}

func (c *check) providers() {
	byProvider := map[string][]*record{}
	for _, r := range c.records {
		byProvider[r.queue.Provider] = append(byProvider[r.queue.Provider], r)
	}
	for _, p := range c.Providers {
		c.limits(p.Name, client.TenantLimits{Rate: p.Rate, Burst: p.Burst, MaxInFlight: p.MaxInFlight}, byProvider[p.Name])
	}
}

func (c *check) limits(name string, limits client.TenantLimits, records []*record) {
	if most := mostAtOnce(records); limits.MaxInFlight > 0 && most > limits.MaxInFlight {
		c.fault(Bound, "%s had %d attempts in flight, and allows %d", name, most, limits.MaxInFlight)
	}
	c.rate(name, limits, records)
}

// leeway is how far attempts may get ahead of a rate, since timers are late and clocks are read early.
const leeway = 100 * time.Millisecond

// rate wants no stretch of time to have had more attempts than the rate and the burst allow.
func (c *check) rate(name string, p client.TenantLimits, records []*record) {
	var starts []time.Time
	for _, r := range records {
		for _, a := range r.History {
			starts = append(starts, a.StartedAt.Std())
		}
	}
	slices.SortFunc(starts, time.Time.Compare)
	interval, paid := p.Rate.Interval(), time.Time{}
	for _, start := range starts {
		if paid.Before(start) {
			paid = start
		} else if paid.Sub(start) > time.Duration(max(p.Burst-1, 0))*interval+leeway {
			c.fault(Bound, "%s was past its rate of %s at %s", name, p.Rate, client.Time(start))
			return
		}
		paid = paid.Add(interval)
	}
}
