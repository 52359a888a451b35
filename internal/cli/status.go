package cli

import (
	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Count each queue's deliveries by state",
		Long: `Count each queue's deliveries by state. OTHER is those that are paused,
cancelled or dismissed; --json tells them apart.`,
		Example: "  reknock status",
		Args:    cobra.NoArgs,
	}
	return listing[client.Queue]{
		fetch:  allQueues,
		header: "QUEUE\tPENDING\tRETRYING\tLEASED\tDEAD\tDELIVERED\tOBSOLETE\tEXPIRED\tOTHER\tNOTES",
		row: func(q client.Queue) []any {
			n := q.Counts
			other := n.Paused + n.Cancelled + n.Dismissed
			return []any{q.Name, n.Pending, n.Retrying, n.Leased, n.Dead, n.Delivered, n.Obsolete, n.Expired, other, notes(q)}
		},
		whenEmpty: noQueues,
	}.command(cmd)
}
