package auth

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/fair"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store"
)

// Caller is whom a call is made for. An edge checks the scope, since it knows what sort
// of call it serves. The use case checks the reach, since only it can tell which queues
// the call touches. The zero Caller may do nothing.
//
// One that is limited to tenants reaches no queue, since a queue's counts and lists tell of all who use it. So it is
// refused everywhere, but where a use case keeps to its tenants, and has asked For or NarrowTenants.
type Caller struct {
	// Name is the actor in the audit trail.
	Name string

	scopes         []client.Scope
	unlimited      bool
	queues, topics []string
	tenants        []string
	narrowed       bool // the use case keeps to those
	meter          *meter
	trusted        func() bool // or nil, if the caller cannot be revoked
	digest         string
}

// The callers that have no row among the tokens.
var (
	Admin  = builtIn("admin")   // the token that the server is started with
	Config = builtIn("config")  // the config file
	Server = builtIn("reknock") // the server, acting by itself
)

func builtIn(name string) Caller {
	return callerOf(client.Grant{Name: name, Scopes: []client.Scope{client.ScopeAdmin}})
}

func callerOf(g client.Grant) Caller {
	return Caller{Name: g.Name, scopes: g.Scopes, unlimited: len(g.Queues)+len(g.Topics) == 0, queues: g.Queues, topics: g.Topics, tenants: g.Tenants}
}

// Has reports whether the caller has a scope, or one that includes it.
func (c Caller) Has(want client.Scope) bool {
	return slices.ContainsFunc(c.scopes, func(s client.Scope) bool { return Includes(s, want) })
}

// Includes reports whether one scope allows all that another does.
func Includes(have, want client.Scope) bool {
	return have == want || have == client.ScopeAdmin || slices.Contains(includes[have], want)
}

var includes = map[client.Scope][]client.Scope{
	client.ScopeRetry:   {client.ScopeRead},
	client.ScopeOperate: {client.ScopeRead, client.ScopeRetry},
	client.ScopeReveal:  {client.ScopeRead},
}

// Sees returns an error's text as the caller may see it. Workers and providers quote the payload in those,
// so without the scope reveal it has no e-mail address and no long number.
func (c Caller) Sees(text string) string {
	if c.Has(client.ScopeReveal) {
		return text
	}
	return clean.Mask(text)
}

// SeesJSON is Sees for the texts in a JSON value.
func (c Caller) SeesJSON(value string) []byte {
	switch {
	case value == "":
		return nil
	case c.Has(client.ScopeReveal):
		return []byte(value)
	}
	return []byte(clean.MaskJSON(value))
}

// Needs refuses a caller who has none of the scopes.
func (c Caller) Needs(scopes ...client.Scope) error {
	if slices.ContainsFunc(scopes, c.Has) {
		return nil
	}
	return refuse.With(client.CodeForbidden, "token %s lacks the scope %s; use one that has it", c.Name, phrase.Either(scopes))
}

// NeedsEverything refuses a caller who is limited in any way.
func (c Caller) NeedsEverything() error {
	return c.unless(c.unlimited && !c.Customer(), "and this call concerns them all; use a token without limits")
}

// Customer reports whether the caller is limited to tenants, and so must learn nothing of the others.
func (c Caller) Customer() bool { return len(c.tenants) > 0 }

func (c Caller) shutOut() bool { return c.Customer() && !c.narrowed }

// For returns the caller for a call about one tenant's work, and reports whether that is within its reach.
func (c Caller) For(tenant string) (_ Caller, reaches bool) {
	c.narrowed = slices.Contains(c.tenants, tenant)
	return c, !c.shutOut()
}

// NarrowTenants is for a call that may have been asked for one tenant. It returns those to keep to, or nil for all, and the caller for that call.
func (c Caller) NarrowTenants(asked string) (Caller, []string, error) {
	if asked == "" {
		c.narrowed = true
		return c, c.tenants, nil
	}
	c, reaches := c.For(asked)
	return c, []string{asked}, c.unless(reaches, "and this call concerns another tenant")
}

// Reaches reports whether a queue is the caller's.
func (c Caller) Reaches(queue string) bool {
	return !c.shutOut() && (c.unlimited || slices.Contains(c.queues, queue))
}

// NeedsQueue refuses a caller whose queue it is not. The refusal does not say which queue that is.
func (c Caller) NeedsQueue(queue string) error {
	return cmp.Or(c.NeedsAllTenants(), c.unless(c.Reaches(queue), "and this call concerns another queue"))
}

// NeedsQueues is NeedsQueue for each.
func (c Caller) NeedsQueues(queues []string) (err error) {
	for i := 0; i < len(queues) && err == nil; i++ {
		err = c.NeedsQueue(queues[i])
	}
	return err
}

// NeedsAllTenants refuses a caller who is limited to some, unless the call keeps to those.
func (c Caller) NeedsAllTenants() error {
	return c.unless(!c.shutOut(), "and this call concerns all tenants")
}

// Queues returns the caller's queues, for a list to keep to. Nil stands for every queue.
func (c Caller) Queues() []string {
	if c.shutOut() {
		return []string{}
	} else if c.unlimited {
		return nil
	}
	return append([]string{}, c.queues...)
}

// Narrow is Queues for a list that may have been asked for one queue.
func (c Caller) Narrow(asked string) ([]string, error) {
	if asked == "" {
		return c.Queues(), nil
	}
	return []string{asked}, c.NeedsQueue(asked)
}

// NeedsTopics refuses a caller who may not subscribe a queue to a pattern, and so hear its events.
func (c Caller) NeedsTopics(pattern string) error {
	return c.unless(c.unlimited || c.owns(pattern), "so it cannot subscribe a queue to "+pattern)
}

// NeedsRoute refuses an event that the caller may not send to these queues. A topic of its own
// reaches whoever subscribes. Any other way, it reaches only its own queues.
func (c Caller) NeedsRoute(e *client.Event, queues []string) error {
	c, reaches := c.For(e.Tenant)
	if !reaches {
		return c.unless(false, "so its events must name one of those")
	} else if err := c.needsPlace(e.OrderKey != "" || e.ReplaceKey != "" || e.Debounce != nil, e.Priority); err != nil || c.unlimited {
		return err
	}
	ownTopic := e.Topic != "" && c.owns(e.Topic)
	if e.Topic != "" && len(c.topics) > 0 && !ownTopic {
		return c.unless(false, "so it cannot publish on "+e.Topic)
	}
	ownQueues := !slices.ContainsFunc(queues, func(queue string) bool { return !c.Reaches(queue) })
	return c.unless(ownQueues || ownTopic && len(e.Queues) == 0, "and this event would go to another queue")
}

// needsPlace refuses a customer what would affect the work of other tenants.
func (c Caller) needsPlace(keyed bool, priority int) error {
	return cmp.Or(
		c.unless(!c.Customer() || !keyed, "so it cannot use order_key, replace_key or debounce, whose keys all tenants of a queue share"),
		c.unless(!c.Customer() || fair.TierOf(priority, false) >= fair.Usual, "so it cannot go ahead of the others with a priority of 1 or 2"),
	)
}

// CouldPlace completes CouldRoute with what a delivery has and its event does not.
func (c Caller) CouldPlace(d *store.Delivery) bool {
	return !d.Own && c.needsPlace(d.OrderKey != "" || d.ReplaceKey != "" || d.DebounceKey != "", d.Priority) == nil
}

// CouldRoute reports whether the caller's limits would have let it send an event that is stored.
func (c Caller) CouldRoute(e *store.Event) bool {
	route := client.Event{Topic: e.Topic, Tenant: e.Tenant}
	if e.Named {
		route.Queues = e.Queues()
	}
	return c.NeedsRoute(&route, e.Queues()) == nil
}

// Recheck refuses the caller if its token has been revoked, or has expired, since the call began.
func (c Caller) Recheck(v *store.View) error {
	if c.trusted == nil || c.trusted() {
		return nil
	}
	_, err := liveToken(v, c.digest)
	return err
}

// PlanRecheck returns what refuses the caller, in Decide, if its token has been revoked since the call began.
func (c Caller) PlanRecheck(set *store.WorkingSet) (recheck func() error) {
	if c.trusted == nil || c.trusted() {
		return func() error { return nil }
	}
	set.PlanToken(c.digest)
	return func() error {
		if !set.HasToken(c.digest) {
			return errUnknown
		}
		return nil
	}
}

func (c Caller) owns(topicOrPattern string) bool {
	return slices.ContainsFunc(c.topics, func(own string) bool { return topic.Covers(own, topicOrPattern) })
}

func (c Caller) unless(allowed bool, consequence string) error {
	if allowed {
		return nil
	}
	return refuse.With(client.CodeForbidden, "token %s is limited to %.1000s, %s", c.Name, c.limits(), consequence)
}

func (c Caller) limits() string {
	var limits []string
	if len(c.queues) > 0 {
		limits = append(limits, "queues "+strings.Join(c.queues, ", "))
	}
	if len(c.topics) > 0 {
		limits = append(limits, "topics "+strings.Join(c.topics, ", "))
	}
	if c.Customer() {
		limits = append(limits, "tenants "+strings.Join(c.tenants, ", "))
	}
	return strings.Join(limits, " and ")
}
