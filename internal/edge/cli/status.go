package cli

import (
	"context"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Count each queue's deliveries by state, and show its alerts",
		Long: `Count each queue's deliveries by state. OTHER is those that are paused,
cancelled or dismissed; --json tells them apart. How the connectors stand, and any
source that is in trouble, follows on stderr.`,
		Example: "  reknock status",
		Args:    noArguments,
	}
	firing := map[string][]string{}
	var others []string // the alerts of schedules and sources
	return listing[client.Queue]{
		fetch: func(ctx context.Context, s session, _ []string) iter.Seq2[client.Queue, error] {
			for a, err := range s.Alerts(ctx) {
				if err != nil {
					return func(yield func(client.Queue, error) bool) { yield(client.Queue{}, err) }
				}
				if a.Queue == "" {
					others = append(others, a.Text)
				}
				firing[a.Queue] = append(firing[a.Queue], "ALERT "+a.Rule)
			}
			return s.Queues(ctx)
		},
		header: "QUEUE\tPENDING\tRETRYING\tLEASED\tDEAD\tDELIVERED\tOBSOLETE\tEXPIRED\tOTHER\tNOTES",
		row: func(q client.Queue) []any {
			n := q.Counts
			other := n.Paused + n.Cancelled + n.Dismissed
			return []any{q.Name, n.Pending, n.Retrying, n.Leased, n.Dead, n.Delivered, n.Obsolete, n.Expired, other, strings.Join(append(firing[q.Name], notes(q)...), ", ")}
		},
		whenEmpty: noQueues,
		after: func(ctx context.Context, s session) {
			for _, text := range others {
				s.say("ALERT %s", text)
			}
			tellOfEdges(ctx, s)
		},
	}.command(cmd)
}
