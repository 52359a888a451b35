package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
)

// queueChange is what the flags of queue set ask for. Zero fields change nothing.
type queueChange struct {
	client.QueueSettings
	push                    pushChange
	maxRedrives             int
	auto                    client.AutoRedrive
	alerts                  alertChange
	noTopics, noAuto, reset bool
}

func queueSetCommand() *cobra.Command {
	var change queueChange
	cmd := &cobra.Command{
		Use: "set QUEUE", SuggestFor: []string{"create", "add", "update"},
		Short: "Create a queue, or change some of its settings",
		Long:  "Create a queue, or change the settings that flags name. The others stay as they are.",
		Example: `  reknock queue set sms --topic 'shipment.*' --max-attempts 5
  reknock queue set partner --topic 'shipment.>' --webhook https://example.com/hooks
  reknock queue set orders --topic order.created --connector rabbit --to orders`,
		Args: oneArgument,
	}
	change.addFlags(cmd.Flags())
	change.alerts.addFlags(cmd.Flags())
	change.push.addFlags(cmd.Flags())
	cmd.MarkFlagsMutuallyExclusive("topic", "no-topics")
	cmd.MarkFlagsMutuallyExclusive("auto-redrive", "no-auto-redrive")
	cmd.MarkFlagsMutuallyExclusive("pull", "webhook", "connector")
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		current, err := s.Queue(ctx, args[0])
		if change.reset || client.CodeOf(err) == client.CodeNotFound {
			current, err = client.Queue{QueueSettings: client.QueueSettings{Name: args[0]}}, nil
		}
		if err != nil {
			return err
		}
		settings, err := change.applyTo(current.QueueSettings, cmd.Flags())
		if err != nil {
			return err
		}
		q, err := s.SetQueue(ctx, settings)
		if err != nil {
			return err
		}
		return s.show(q, func() {
			s.table(settingsHeader, [][]any{settingsRow(q)})
			if q.Push != nil && len(q.Push.Webhook.Secrets) > 0 {
				s.say("\nIts calls are signed with this secret, which is never shown again:\n  %s", q.Push.Webhook.Secrets[0])
			}
		})
	})
}

func (c *queueChange) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&c.Topics, "topic", nil, "a `pattern` to subscribe to, with * for a word and a final > for the rest; repeatable, and replaces the list")
	flags.BoolVar(&c.noTopics, "no-topics", false, "subscribe to nothing")
	flags.StringVar(&c.Provider, "provider", "", "the outside dependency behind the queue (default: its name)")
	flags.Var(spanFlag(&c.Lease), "lease", "how long a worker has to ack or extend (default 2m)")
	flags.Var(spanFlag(&c.Timeout), "timeout", "the longest that one attempt may take (default 1h)")
	flags.Var(countFlag(&c.Retry.MaxAttempts), "max-attempts", "failures before the DLQ (default 12)")
	flags.Var(spanFlag(&c.Retry.Base), "retry-base", "the first backoff (default 2s)")
	flags.Var(spanFlag(&c.Retry.Max), "retry-max", "the longest backoff (default 15m)")
	flags.Var(spanFlag(&c.Retry.GiveUpAfter), "give-up-after", "plan no retry later than this after the first attempt (default 24h)")
	flags.IntVar(&c.maxRedrives, "max-redrives", 0, "the `number` of times that a delivery may be redriven (default 3)")
	flags.StringSliceVar(&c.auto.Classes, "auto-redrive", nil, "redrive the dead of this `class` automatically; repeatable, and replaces the list")
	flags.Var(spanFlag(&c.auto.Wait), "auto-redrive-wait", "how long they are dead first, and the time between batches (default 10m)")
	flags.Var(countFlag(&c.auto.Limit), "auto-redrive-limit", "the most in one batch (default 100)")
	flags.Var(countFlag(&c.auto.MaxPerDelivery), "auto-redrive-max", "how often one delivery is taken (default 2)")
	flags.BoolVar(&c.noAuto, "no-auto-redrive", false, "redrive nothing automatically")
	flags.StringVar(&c.OnUnknown, "on-unknown", "", "after an unknown outcome: retry, or hold in the DLQ (default retry)")
	flags.StringVar(&c.OnDeadHead, "on-dead-head", "", "after a death, those with its order key: continue, or hold for a person (default continue)")
	flags.Var(spanFlag(&c.Retention), "retention", "how long an ended delivery is kept (default 30d)")
	flags.IntVar(&c.MaxBacklog, "max-backlog", 0, "refuse new events while it has this `number` of live deliveries; 0 for no limit")
	flags.BoolVar(&c.reset, "reset", false, "put all settings that no flag names back to their defaults")
}

func (c *queueChange) applyTo(s client.QueueSettings, flags *pflag.FlagSet) (_ client.QueueSettings, err error) {
	if flags.Changed("topic") || c.noTopics {
		s.Topics = c.Topics
	}
	if flags.Changed("max-redrives") {
		s.MaxRedrives = &c.maxRedrives
	}
	if flags.Changed("max-backlog") {
		s.MaxBacklog = c.MaxBacklog
	}
	s.Provider = cmp.Or(c.Provider, s.Provider)
	s.Lease, s.Timeout = amendRange(s.Lease, s.Timeout, c.Lease, c.Timeout)
	s.Retry.MaxAttempts = cmp.Or(c.Retry.MaxAttempts, s.Retry.MaxAttempts)
	s.Retry.Base, s.Retry.Max = amendRange(s.Retry.Base, s.Retry.Max, c.Retry.Base, c.Retry.Max)
	s.Retry.GiveUpAfter = cmp.Or(c.Retry.GiveUpAfter, s.Retry.GiveUpAfter)
	s.OnUnknown = cmp.Or(c.OnUnknown, s.OnUnknown)
	s.OnDeadHead = cmp.Or(c.OnDeadHead, s.OnDeadHead)
	s.Retention = cmp.Or(c.Retention, s.Retention)
	if s.AutoRedrive, err = c.applyToAuto(s.AutoRedrive); err != nil {
		return s, err
	}
	if s.Alerts, err = c.alerts.applyTo(s.Alerts); err != nil {
		return s, err
	}
	s.Push, err = c.push.applyTo(s.Push)
	return s, err
}

// amendRange changes two settings that bound each other. One that no flag names gives way.
func amendRange(low, high, newLow, newHigh client.Duration) (_, _ client.Duration) {
	high = cmp.Or(newHigh, max(high, newLow))
	return cmp.Or(newLow, min(low, high)), high
}

func (c *queueChange) applyToAuto(current *client.AutoRedrive) (*client.AutoRedrive, error) {
	auto := c.auto
	if current != nil && !c.noAuto {
		auto.Wait, auto.Limit = cmp.Or(auto.Wait, current.Wait), cmp.Or(auto.Limit, current.Limit)
		if auto.MaxPerDelivery = cmp.Or(auto.MaxPerDelivery, current.MaxPerDelivery); auto.Classes == nil {
			auto.Classes = current.Classes
		}
	}
	if auto.Classes != nil {
		return &auto, nil
	}
	if auto.Wait != 0 || auto.Limit != 0 || auto.MaxPerDelivery != 0 {
		return nil, exit(exitUsage, "the queue redrives nothing automatically; add --auto-redrive CLASS")
	}
	return nil, nil
}
