package cli

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/phrase"
)

func providerCommand() *cobra.Command {
	return group("provider", "See how providers fare, and set their limits",
		providerListCommand(),
		getCommand("PROVIDER", "Show how one provider fares", "provider get sms", (*client.Client).Provider, showProvider),
		providerSetCommand(),
		actionCommand("probe PROVIDER", "Try a provider that is down or paused now",
			"provider probe sms --reason 'their status page is green'", (*client.Client).ProbeProvider, showProvider),
		actionCommand("reset PROVIDER", "Forget what was learned, and keep only to the limits that are set",
			"provider reset sms --reason 'we have a larger plan now'", (*client.Client).ResetProvider, showProvider),
	)
}

const providerHeader = "PROVIDER\tSTATE\tSINCE\tLEARNED\tNEXT TRY\tIN FLIGHT\tHELD\tSET TO"

func providerRow(p client.Provider) []any {
	state, learned := paceWords(p.Pace)
	for _, q := range p.Queues {
		state += fmt.Sprintf(", queue %s %s", q.Queue, q.State)
	}
	if t := p.Tenants; t != nil {
		state += fmt.Sprintf(", tenants: %d down, %d throttled, %d paused", t.Down, t.Throttled, t.Paused)
	}
	return []any{p.Name, state, when(p.Since), learned, nextTry(p.Pace), p.InFlight, p.Held, limitsOf(p)}
}

func paceWords(p client.Pace) (state, learned string) {
	state = p.State
	if p.Recovering {
		state = "recovering"
	} else if p.Class != "" {
		state += " (" + p.Class + ")"
	}
	if p.LearnedRate.Interval() > 0 {
		learned = p.LearnedRate.String()
	}
	if p.LearnedInFlight > 0 {
		learned += fmt.Sprintf(", %d at once", p.LearnedInFlight)
	}
	return state, learned
}

func nextTry(p client.Pace) string {
	if p.State != client.ProviderDown {
		return when(p.PausedUntil)
	}
	words, at := phrase.NextProbe(p.NextProbeAt, time.Now())
	return words + when(at)
}

func limitWords(l client.TenantLimits) (list []string) {
	if l.Rate.Interval() > 0 {
		list = append(list, l.Rate.String())
	}
	if l.Burst > 0 {
		list = append(list, fmt.Sprintf("burst %d", l.Burst))
	}
	if l.MaxInFlight > 0 {
		list = append(list, fmt.Sprintf("%d at once", l.MaxInFlight))
	}
	return list
}

func limitsOf(p client.Provider) string {
	list := limitWords(client.TenantLimits{Rate: p.Rate, Burst: p.Burst, MaxInFlight: p.MaxInFlight})
	if p.PerTenant != nil {
		list = append(list, "each tenant "+strings.Join(limitWords(*p.PerTenant), " and "))
	}
	if !*p.Adaptive {
		list = append(list, "not adaptive")
	}
	if p.ManagedByConfig {
		list = append(list, "from config")
	}
	return strings.Join(list, ", ")
}

// paceNote says in a few words how a queue's provider holds it back.
func paceNote(q client.Queue) string {
	held, who := q.Counts.Pending+q.Counts.Retrying, "provider "+q.Provider
	if q.OwnPace {
		who = "this queue alone"
	}
	switch p := *q.Pace; {
	case p.State == client.ProviderDown:
		return fmt.Sprintf("%s is DOWN (%s): %d held, next probe %s", who, p.Class, held, nextTry(p))
	case time.Until(p.PausedUntil.Std()) > time.Second:
		return fmt.Sprintf("%s is throttled: %d held, next try %s", who, held, nextTry(p))
	case p.Recovering:
		return fmt.Sprintf("%s is recovering at %s: %d held", who, p.LearnedRate, held)
	default:
		return fmt.Sprintf("%s is throttled to %s: %d held", who, p.LearnedRate, held)
	}
}

func providerListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List providers, and what has been learned of them", Example: "  reknock provider list", Args: noArguments}
	return listing[client.Provider]{
		fetch: func(ctx context.Context, s session, _ []string) iter.Seq2[client.Provider, error] {
			return s.Providers(ctx)
		},
		header: providerHeader, row: providerRow, whenEmpty: noQueues,
	}.command(cmd)
}

func providerSetCommand() *cobra.Command {
	var change client.ProviderSettings
	var rest changeFlags
	var perTenant client.TenantLimits
	cmd := &cobra.Command{
		Use:     "set PROVIDER",
		Short:   "Tell the limits of a provider, which are otherwise learned",
		Long:    "Change the settings that flags name. They hold for all of the provider's queues together, on all nodes.",
		Example: "  reknock provider set sms --rate 100/s --max-in-flight 50",
		Args:    oneArgument,
	}
	flags := cmd.Flags()
	flags.Var(rateFlag(&change.Rate), "rate", "the most attempts to start, such as 100/s or 600/m")
	flags.Var(countFlag(&change.Burst), "burst", "how many may start at once after a lull (default: they are spaced evenly)")
	flags.Var(countFlag(&change.MaxInFlight), "max-in-flight", "the most attempts at once (default: 64 for pushes)")
	tenantLimitFlags(flags, "tenant-", "each tenant", &perTenant)
	flags.BoolFunc("adaptive", "learn from throttles, and hold work during an outage; =false switches that off", func(text string) error {
		value, err := strconv.ParseBool(text)
		change.Adaptive = &value
		return err
	})
	rest.addFlags(flags, "rate")
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		change.Name = args[0]
		if perTenant != (client.TenantLimits{}) {
			change.PerTenant = &perTenant
		}
		if _, err := s.Provider(ctx, change.Name); client.CodeOf(err) == client.CodeNotFound {
			s.aside().say("No queue names provider %s yet. To have one do so: reknock queue set QUEUE --provider %[1]s", change.Name)
		}
		p, err := s.SetProvider(ctx, change, rest.options()...)
		if err != nil {
			return err
		}
		return showProvider(s, p)
	})
}

func showProvider(s session, p client.Provider) error {
	return s.show(p, func() {
		tellEffect(s, p.Effect)
		s.table(providerHeader, [][]any{providerRow(p)})
	})
}

func tellEffect(s session, effect string) {
	if effect != "" {
		s.aside().say("%s", effect)
	}
}
