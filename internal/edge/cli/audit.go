package cli

import (
	"cmp"
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/phrase"
)

func auditCommand() *cobra.Command {
	var filter client.AuditFilter
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List who did what and why, newest first",
		Example: "  reknock audit list --event shipment:42:v3\n  reknock audit list --queue sms --format csv > audit.csv",
		Args:    noArguments,
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Queue, "queue", "", "only what was done to this queue or its deliveries")
	flags.StringVar(&filter.EventID, "event", "", "only what was done to the event with this `id`")
	flags.StringVar(&filter.DeliveryID, "delivery", "", "only what was done to the delivery with this `id`")
	flags.StringVar(&filter.RedriveID, "redrive", "", "only what belongs to the redrive with this `id`")
	flags.StringVar(&filter.Schedule, "schedule", "", "only what was done to the schedule of this `name`, and the ticks that it skipped")
	flags.StringVar(&filter.Tenant, "tenant", "", "only what was done to the tenant of this `name`, or its deliveries")
	flags.StringVar(&filter.Actor, "actor", "", "only what the token of this `name` did")
	flags.StringVar(&filter.Action, "action", "", "only this `verb`, such as redrive, dismiss or set")
	return group("audit", "Read the audit trail", listing[client.AuditEntry]{
		fetch: func(ctx context.Context, s session, _ []string) iter.Seq2[client.AuditEntry, error] {
			return s.Audit(ctx, filter)
		},
		header: "AT\tACTOR\tACTION\tQUEUE\tON\tEVENT\tATTEMPTS\tRESULT\tREASON\tDETAIL",
		row: func(e client.AuditEntry) []any {
			var attempts any = ""
			if e.Attempts != nil {
				attempts = *e.Attempts
			}
			if e.DeadFor > 0 && e.Detail == "" {
				e.Detail = "dead for " + phrase.Span(e.DeadFor.Std()).String()
			}
			return []any{e.At, e.Actor, e.Action, e.Queue, cmp.Or(e.DeliveryID, e.RedriveID, e.Tenant, e.Provider, e.Schedule, e.Token), e.EventID, attempts, e.Result, brief(e.Reason), brief(e.Detail)}
		},
		whenEmpty: "No audit entries match.",
		long:      true,
	}.command(cmd))
}
