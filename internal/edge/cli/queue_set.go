package cli

import (
	"context"
	"reflect"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
)

// queueChange is what the flags of queue set ask for. Zero fields change nothing.
type queueChange struct {
	client.QueueSettings
	rest             changeFlags
	push             pushChange
	maxRedrives      int
	auto             client.AutoRedrive
	alerts           alertChange
	noTopics, noAuto bool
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
		if err := change.complete(ctx, s, args[0], cmd.Flags()); err != nil {
			return err
		}
		q, err := s.SetQueue(ctx, change.QueueSettings, change.rest.options()...)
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
	flags.Var(spanFlag(&c.MaxWait), "max-wait", "a delivery that has been due for so long without being taken is dead (default: no limit)")
	flags.IntVar(&c.maxRedrives, "max-redrives", 0, "the `number` of times that a delivery may be redriven (default 3)")
	flags.StringSliceVar(&c.auto.Classes, "auto-redrive", nil, "redrive the dead of this `class` automatically; repeatable, and replaces the list")
	flags.Var(spanFlag(&c.auto.Wait), "auto-redrive-wait", "how long they are dead first, and the time between batches (default 10m)")
	flags.Var(countFlag(&c.auto.Limit), "auto-redrive-limit", "the most in one batch (default 100)")
	flags.Var(countFlag(&c.auto.MaxPerDelivery), "auto-redrive-max", "how often one delivery is taken (default 2)")
	flags.BoolVar(&c.noAuto, "no-auto-redrive", false, "redrive nothing automatically")
	flags.StringVar(&c.OnUnknown, "on-unknown", "", "after an unknown outcome: retry, or hold in the DLQ (default retry)")
	flags.StringVar(&c.OnDeadHead, "on-dead-head", "", "after a death, those with its order key: continue, or hold for a person (default continue)")
	flags.Var(spanFlag(&c.Retention), "retention", "how long an ended delivery is kept (default 30d)")
	flags.StringVar(&c.OnFull, "on-full", "", "at max-backlog: refuse the event, or accept it and make this queue's delivery dead (default refuse)")
	flags.IntVar(&c.MaxBacklog, "max-backlog", 0, "refuse new events while it has this `number` of live deliveries; 0 for no limit")
	c.rest.addFlags(flags, "retry.by_class")
}

// complete takes in the flags that do not stand for a setting as it is.
func (c *queueChange) complete(ctx context.Context, s session, queue string, flags *pflag.FlagSet) (err error) {
	c.Name = queue
	if flags.Changed("max-redrives") {
		c.MaxRedrives = &c.maxRedrives
	}
	if !reflect.ValueOf(c.auto).IsZero() {
		c.AutoRedrive = &c.auto
	}
	c.rest.unsetIf(c.noTopics, "topics")
	c.rest.unsetIf(c.noAuto, "auto_redrive")
	c.rest.unsetIf(flags.Changed("max-backlog") && c.MaxBacklog == 0, "max_backlog")
	c.Push = c.push.settings(&c.rest)
	c.Alerts, err = c.alerts.settings(ctx, s, queue, c.rest.Replace)
	return err
}
