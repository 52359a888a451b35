package catalog

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/patch"
)

// amend returns the settings that a set call leaves a queue with, checked and with their defaults. old may be nil.
//
// It starts from what an admin is shown, so that keepSecrets alone decides which secrets stay.
func (c *Catalog) amend(old *Queue, given client.QueueSettings, change client.Change) (client.QueueSettings, error) {
	var stored client.QueueSettings
	if old != nil {
		stored = withoutSecrets(old.QueueSettings, auth.Admin)
	}
	s, err := patch.Apply(withRoomFor(stored, given, change), given, change)
	if err != nil {
		return s, err
	}
	giveWay(&s, &stored, &given)
	s = withDefaults(s)
	if reflect.DeepEqual(s.Push, stored.Push) { // a target that stays may be one that only other nodes can reach
		return s, checkSettings(s)
	}
	return Resolve(s, c.targets)
}

// withRoomFor drops what the given settings take the place of, though they name it otherwise:
// a target of another kind, and a header whose name is written in another case.
func withRoomFor(stored, given client.QueueSettings, change client.Change) client.QueueSettings {
	if stored.Push == nil {
		return stored
	}
	push, asked := *stored.Push, client.Push{}
	if given.Push != nil {
		asked = *given.Push
	}
	switch {
	case isSet(asked.Webhook):
		push = client.Push{Webhook: push.Webhook, Settle: push.Settle}
	case isSet(asked.Connector):
		push = client.Push{Connector: push.Connector, Settle: push.Settle}
	case isSet(asked.PagerDuty):
		push = client.Push{PagerDuty: push.PagerDuty}
	}
	named := slices.Clone(change.Unset)
	for name := range asked.Webhook.Headers {
		named = append(named, headerField+name)
	}
	push.Webhook.Headers = maps.Clone(push.Webhook.Headers)
	maps.DeleteFunc(push.Webhook.Headers, func(name, _ string) bool {
		return slices.ContainsFunc(named, func(field string) bool { return strings.EqualFold(field, headerField+name) })
	})
	stored.Push = &push
	return stored
}

func isSet(settings any) bool { return !reflect.ValueOf(settings).IsZero() }

// span picks one duration out of a queue's settings.
type span func(*client.QueueSettings) *client.Duration

// bounds are the pairs of settings of which the first may not be longer than the second.
var bounds = [][2]span{
	{func(s *client.QueueSettings) *client.Duration { return &s.Lease }, timeoutOf},
	{pushTimeoutOf, timeoutOf},
	{
		func(s *client.QueueSettings) *client.Duration { return &s.Retry.Base },
		func(s *client.QueueSettings) *client.Duration { return &s.Retry.Max },
	},
}

func timeoutOf(s *client.QueueSettings) *client.Duration { return &s.Timeout }

func pushTimeoutOf(s *client.QueueSettings) *client.Duration {
	if s.Push == nil {
		return new(client.Duration)
	}
	_, timeout := pushTimeout(s.Push)
	return timeout
}

// giveWay lets a stored default make room for a value that is given, as it would in a new queue: a timeout of 30s
// shortens a lease that is still at 2m. A value that someone has chosen stays, and the call is then refused.
func giveWay(s, stored, given *client.QueueSettings) {
	for _, pair := range bounds {
		low, high := *pair[0](s), *pair[1](s)
		for _, setting := range pair {
			if high != 0 && low > high && *setting(given) == 0 && isDefault(*stored, setting) {
				*setting(s) = 0
			}
		}
	}
}

func isDefault(s client.QueueSettings, setting span) bool {
	s = withDefaults(s) // which gives it a Push of its own
	value := *setting(&s)
	*setting(&s) = 0
	s = withDefaults(s)
	return *setting(&s) == value
}
