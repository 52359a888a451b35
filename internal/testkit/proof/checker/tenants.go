package checker

import (
	"cmp"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
)

// The rules in this file are about tenants: each keeps to its limits, and none waits for another's backlog.

const usualPriority = 3

func (r *record) tenantRef() client.TenantRef {
	return client.TenantRef{Provider: r.queue.Provider, Tenant: r.Tenant}
}

// settingsOf works out what holds for a tenant, from its own settings and its provider's.
func (c *check) settingsOf(ref client.TenantRef) (_ client.TenantLimits, weight int) {
	p, _ := find(c.Providers, func(p client.Provider) bool { return p.Name == ref.Provider })
	t, _ := find(c.Tenants, func(t client.Tenant) bool { return t.TenantRef == ref })
	limits := t.TenantLimits
	if p.PerTenant != nil && ref.Tenant != "" {
		limits.Rate, limits.MaxInFlight = cmp.Or(limits.Rate, p.PerTenant.Rate), cmp.Or(limits.MaxInFlight, p.PerTenant.MaxInFlight)
	}
	return limits, max(t.Weight, 1)
}

func (c *check) byTenant() map[client.TenantRef][]*record {
	records := map[client.TenantRef][]*record{}
	for _, r := range c.records {
		records[r.tenantRef()] = append(records[r.tenantRef()], r)
	}
	return records
}

func (c *check) tenants() {
	byTenant := c.byTenant()
	for ref, records := range byTenant {
		limits, _ := c.settingsOf(ref)
		c.limits("tenant "+ref.Tenant+" of "+ref.Provider, limits, records)
	}
	since := map[client.TenantRef]time.Time{}
	for _, entry := range c.Audit {
		switch ref := (client.TenantRef{Provider: entry.Provider, Tenant: entry.Tenant}); {
		case ref.Provider == "" || ref.Tenant == "":
		case entry.Action == "pause":
			since[ref] = entry.At.Std()
		case entry.Action == "resume":
			c.idle("its tenant", byTenant[ref], since[ref].Add(c.overlap()), entry.At.Std().Add(-c.overlap()))
		}
	}
}

// overlap is how long a claim may run beside the pause or resume of a tenant. Unlike that of a queue, it does not wait for claims.
func (c *check) overlap() time.Duration {
	if c.SeveralWriters {
		return time.Second
	}
	return 0
}

// turns looks at each delivery whose tenant nothing can have held back, and at who went while it waited for its first attempt.
func (c *check) turns() {
	for ref, records := range c.byTenant() {
		limits, _ := c.settingsOf(ref)
		steered := slices.ContainsFunc(c.Audit, func(e client.AuditEntry) bool {
			return e.Action == "pause" && e.Tenant == ref.Tenant && e.Provider == ref.Provider
		})
		if ref.Tenant != "" && (steered || limits != client.TenantLimits{} || slices.ContainsFunc(records, (*record).blamed)) {
			continue
		}
		for _, r := range records {
			if from, plain := c.waitedFrom(r); plain {
				c.hadItsTurn(r, from, r.History[0].StartedAt.Std())
			}
		}
	}
}

func (r *record) blamed() bool {
	return slices.ContainsFunc(r.History, func(a client.Attempt) bool {
		return a.Outcome == client.Outcome(client.Throttled) || a.Outcome == client.Outcome(client.Unavailable)
	})
}

// waitedFrom returns a time from which a delivery was surely due, unless more than its turn had a say.
func (c *check) waitedFrom(r *record) (_ time.Time, plain bool) {
	o, accepted := find(c.offers[r.EventID], func(o offer) bool { return o.accepted })
	first, _ := c.published(r.EventID)
	return o.answered, accepted && first.OrderKey == "" && first.Debounce == nil && first.Delay == 0 && len(r.trail) == 0 &&
		len(r.History) > 0 && r.History[0].Attempt == 1
}

// spareTurns are for the one that was under way, and for nodes that claim at the same time.
const spareTurns = 3

// turnsBeside returns how many turns another tenant may have had, beside so many of one's own. Claims that are decided
// at the same time can each give one tenant the same turn. That is not paid back, and so adds up over a long wait.
func (c *check) turnsBeside(own int) int {
	if c.SeveralWriters {
		return own + own/4 + spareTurns
	}
	return own + spareTurns
}

func (c *check) hadItsTurn(r *record, from, until time.Time) {
	peers, lower := map[string]int{}, 0
	for _, other := range c.records {
		went := count(other.History, func(a client.Attempt) bool { return a.StartedAt.Std().After(from) && a.StartedAt.Std().Before(until) })
		switch {
		case other.Queue != r.Queue:
		case other.Priority > r.Priority:
			lower += went
		case other.Priority == r.Priority && (other.Tenant == r.Tenant || other.Redrives+other.AutoRedrives == 0):
			peers[other.Tenant] += went
		}
	}
	all := 0
	for tenant, went := range peers {
		all += went
		if _, weight := c.settingsOf(client.TenantRef{Provider: r.queue.Provider, Tenant: tenant}); went > weight*c.turnsBeside(peers[r.Tenant]) {
			c.fault(Unfair, "while %s waited, its tenant had %d attempts, and tenant %q had %d", r, peers[r.Tenant], tenant, went)
		}
	}
	if lower > all/9+spareTurns {
		c.fault(Unfair, "while %s waited, its priority had %d attempts, and lower ones had %d", r, all, lower)
	}
}
