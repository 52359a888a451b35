package auth

import (
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store"
)

// Caller is whom a call is made for. An edge checks the scope, since it knows what sort
// of call it serves. The use case checks the reach, since only it can tell which queues
// the call touches. The zero Caller may do nothing.
type Caller struct {
	// Name is the actor in the audit trail.
	Name string

	scopes         []client.Scope
	unlimited      bool
	queues, topics []string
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
	return Caller{Name: g.Name, scopes: g.Scopes, unlimited: len(g.Queues)+len(g.Topics) == 0, queues: g.Queues, topics: g.Topics}
}

// Has reports whether the caller has a scope, or one that includes it.
func (c Caller) Has(want client.Scope) bool {
	return slices.ContainsFunc(c.scopes, func(s client.Scope) bool {
		return s == want || s == client.ScopeAdmin || want == client.ScopeRead && (s == client.ScopeOperate || s == client.ScopeReveal)
	})
}

// Sees returns an error's text as the caller may see it. Workers and providers quote the payload in those,
// so without the scope reveal it has no e-mail address and no long number.
func (c Caller) Sees(text string) string {
	if c.Has(client.ScopeReveal) {
		return text
	}
	return clean.Mask(text)
}

// Needs refuses a caller who lacks a scope.
func (c Caller) Needs(scope client.Scope) error {
	if c.Has(scope) {
		return nil
	}
	return refuse.With(client.CodeForbidden, "token %s lacks the scope %s; use one that has it", c.Name, scope)
}

// NeedsEverything refuses a caller who is limited to some queues or topics.
func (c Caller) NeedsEverything() error {
	return c.unless(c.unlimited, "and this call concerns them all; use a token without limits")
}

// Reaches reports whether a queue is the caller's.
func (c Caller) Reaches(queue string) bool { return c.unlimited || slices.Contains(c.queues, queue) }

// NeedsQueue refuses a caller whose queue it is not. The refusal does not say which queue that is.
func (c Caller) NeedsQueue(queue string) error {
	return c.unless(c.Reaches(queue), "and this call concerns another queue")
}

// Queues returns the caller's queues, for a list to keep to. Nil stands for every queue.
func (c Caller) Queues() []string {
	if c.unlimited {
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
	if c.unlimited {
		return nil
	}
	ownTopic := e.Topic != "" && c.owns(e.Topic)
	if e.Topic != "" && len(c.topics) > 0 && !ownTopic {
		return c.unless(false, "so it cannot publish on "+e.Topic)
	}
	ownQueues := !slices.ContainsFunc(queues, func(queue string) bool { return !c.Reaches(queue) })
	return c.unless(ownQueues || ownTopic && len(e.Queues) == 0, "and this event would go to another queue")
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
	return strings.Join(limits, " and ")
}
