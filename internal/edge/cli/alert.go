package cli

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
)

func alertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List the alerts that are firing", Example: "  reknock alert list", Args: noArguments,
		Long: `List the alerts that are firing. 'reknock queue set' has their thresholds. To have them sent to a chat, or page a person:
  reknock queue set chat --topic 'reknock.alert.>' --webhook URL
  reknock queue set pager --topic 'reknock.alert.>' --pagerduty ROUTING_KEY`,
	}
	return group("alert", "See what needs a person", listing[client.Alert]{
		fetch:     func(ctx context.Context, s session, _ []string) iter.Seq2[client.Alert, error] { return s.Alerts(ctx) },
		header:    "QUEUE\tRULE\tSINCE\tCOUNT\tTEXT",
		row:       func(a client.Alert) []any { return []any{a.Queue, a.Rule, when(a.Since), a.Count, a.Text} },
		whenEmpty: "No alert is firing.",
	}.command(cmd))
}

// alertChange is what the flags of queue set ask of a queue's alerts.
type alertChange struct {
	client.AlertSettings
	on []string
}

func (c *alertChange) addFlags(flags *pflag.FlagSet) {
	flags.Var(spanFlag(&c.DeadlineWithin), "alert-deadline-within", "alert when a deadline is this near (default 2m)")
	flags.Var(spanFlag(&c.OldestDue), "alert-oldest-due", "alert when a delivery has been due this long (default 15m)")
	flags.Var(countFlag(&c.DLQDepth), "alert-dlq-depth", "alert when so many are dead (default 100)")
	flags.Var(spanFlag(&c.DLQAge), "alert-dlq-age", "alert when one has been dead this long (default 1h)")
	flags.Var(spanFlag(&c.ProviderDown), "alert-provider-down", "alert when the provider has been down this long (default 1m)")
	flags.Var(spanFlag(&c.NoWorker), "alert-no-worker", "alert when due work has had no worker this long (default 2m)")
	flags.Var(spanFlag(&c.ResolveAfter), "alert-resolve-after", "announce the end of an alert after this long without it (default 5m)")
	flags.StringSliceVar(&c.Off, "alert-off", nil, "switch off this `rule`, such as no_worker; repeatable")
	flags.StringSliceVar(&c.on, "alert-on", nil, "switch this `rule` on again; repeatable")
}

// settings has to ask which rules are off, since its flags add to that list and take from it, and the API takes it whole.
func (c *alertChange) settings(ctx context.Context, s session, queue string, reset bool) (client.AlertSettings, error) {
	if len(c.Off)+len(c.on) == 0 {
		return c.AlertSettings, nil
	}
	current, err := s.Queue(ctx, queue)
	if reset || client.CodeOf(err) == client.CodeNotFound {
		current, err = client.Queue{}, nil
	}
	off := append([]string{}, current.Alerts.Off...) // never nil, which would be left out
	for _, rule := range c.on {
		if !slices.Contains(off, rule) {
			err = cmp.Or(err, exit(exitUsage, "--alert-on: no rule %q is off for this queue", rule))
		}
	}
	off = append(off, c.Off...)
	slices.Sort(off)
	c.Off = slices.DeleteFunc(slices.Compact(off), func(rule string) bool { return slices.Contains(c.on, rule) })
	return c.AlertSettings, err
}
