package cli

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
)

func tenantCommand() *cobra.Command {
	return group("tenant", "See how tenants fare, set their limits, and pause them",
		tenantListCommand(),
		onTenant(&cobra.Command{Use: "get TENANT", Short: "Show how one tenant fares", Example: "  reknock tenant get acme --provider sms"}, (*client.Client).Tenant),
		tenantSetCommand(),
		tenantActionCommand("pause", "Start no more of a tenant's work", "their import has run wild", (*client.Client).PauseTenant),
		tenantActionCommand("resume", "Let a paused tenant's work go on", "the import is fixed", (*client.Client).ResumeTenant),
		tenantActionCommand("probe", "Try a tenant that is down or throttled now", "they have made a new key", (*client.Client).ProbeTenant),
		tenantActionCommand("reset", "Forget what was learned of a tenant, and keep only to the limits that are set", "they have a larger plan now", (*client.Client).ResetTenant),
	)
}

const tenantHeader = "TENANT\tPROVIDER\tSTATE\tSINCE\tLEARNED\tNEXT TRY\tWAITING\tIN FLIGHT\tDEAD\tSET TO"

func tenantRow(t client.Tenant) []any {
	state, learned := paceWords(t.Pace)
	if t.Paused {
		state = "paused"
	}
	set := limitWords(t.Limits)
	if t.Weight > 1 {
		set = append(set, fmt.Sprint("weight ", t.Weight))
	}
	return []any{t.Tenant, t.Provider, state, when(t.Since), learned, nextTry(t.Pace), t.Waiting, t.InFlight, t.Dead, strings.Join(set, ", ")}
}

func tenantListCommand() *cobra.Command {
	var filter client.TenantFilter
	cmd := &cobra.Command{
		Use: "list", Short: "List the tenants that have settings, trouble or waiting work", Example: "  reknock tenant list --in-trouble", Args: noArguments,
	}
	cmd.Flags().StringVar(&filter.Provider, "provider", "", "only those of the provider of this `name`")
	cmd.Flags().StringVar(&filter.Tenant, "tenant", "", "only the one of this `name`, at each provider")
	cmd.Flags().BoolVar(&filter.InTrouble, "in-trouble", false, "only those that are paused, throttled or down")
	return listing[client.Tenant]{
		fetch: func(ctx context.Context, s session, _ []string) iter.Seq2[client.Tenant, error] {
			return s.Tenants(ctx, filter)
		},
		header: tenantHeader, row: tenantRow, whenEmpty: "No tenant matches. An event names its tenant with: reknock publish --tenant NAME",
	}.command(cmd)
}

// onTenant completes a command that names one tenant at a provider, and shows it afterwards.
func onTenant(cmd *cobra.Command, call func(*client.Client, context.Context, client.TenantRef) (client.Tenant, error)) *cobra.Command {
	var provider string
	cmd.Args = oneArgument
	cmd.Flags().StringVar(&provider, "provider", "", "the `name` of its provider, which by default is that of the queue (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("provider"))
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		t, err := call(s.Client, ctx, client.TenantRef{Provider: provider, Tenant: args[0]})
		if err != nil {
			return err
		}
		return s.show(t, func() {
			tellEffect(s, t.Effect)
			s.table(tenantHeader, [][]any{tenantRow(t)})
		})
	})
}

func tenantActionCommand(verb, short, example string, act func(*client.Client, context.Context, client.TenantRef, string) (client.Tenant, error)) *cobra.Command {
	var reason string
	cmd := &cobra.Command{Use: verb + " TENANT", Short: short, Example: "  reknock tenant " + verb + " acme --provider sms --reason '" + example + "'"}
	reasonFlag(cmd, &reason)
	return onTenant(cmd, func(c *client.Client, ctx context.Context, ref client.TenantRef) (client.Tenant, error) {
		return act(c, ctx, ref, reason)
	})
}

func tenantSetCommand() *cobra.Command {
	var change client.TenantSettings
	var rest changeFlags
	cmd := &cobra.Command{
		Use:     "set TENANT",
		Short:   "Give a tenant a weight, or limits of its own",
		Long:    "Change the settings that flags name. They take the place of those that provider set gives each tenant.",
		Example: "  reknock tenant set acme --provider sms --weight 3 --rate 20/s",
	}
	tenantLimitFlags(cmd.Flags(), "", "this tenant", &change.TenantLimits)
	cmd.Flags().Var(countFlag(&change.Weight), "weight", "how many leases it has in a turn (default 1)")
	rest.addFlags(cmd.Flags(), "rate")
	return onTenant(cmd, func(c *client.Client, ctx context.Context, ref client.TenantRef) (client.Tenant, error) {
		change.TenantRef = ref
		return c.SetTenant(ctx, change, rest.options()...)
	})
}

func tenantLimitFlags(flags *pflag.FlagSet, prefix, whom string, l *client.TenantLimits) {
	flags.Var(rateFlag(&l.Rate), prefix+"rate", "the most attempts to start for "+whom+", such as 20/s")
	flags.Var(countFlag(&l.Burst), prefix+"burst", "how many may start at once for "+whom+" after a lull")
	flags.Var(countFlag(&l.MaxInFlight), prefix+"max-in-flight", "the most attempts at once for "+whom)
}

// turnFlags are those of a command that publishes.
func turnFlags(flags *pflag.FlagSet, tenant *string, priority *int) {
	flags.StringVar(tenant, "tenant", "", "whose work it is, such as a customer's `name`; tenants take turns")
	flags.Var(countFlag(priority), "priority", "from 1, which goes first, to 5 (default 3)")
}
