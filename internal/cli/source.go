package cli

import (
	"context"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/phrase"
)

const setAsideQuery = "SELECT seq, error FROM reknock_outbox WHERE error IS NOT NULL"

func sourceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List the sources, and how they stand", Example: "  reknock source list", Args: cobra.NoArgs,
		Long: "List the sources of the server's config file. To see what an outbox has set aside, and why:\n  " + setAsideQuery,
	}
	return group("source", "See where events come in from", listing[client.Source]{
		fetch: func(ctx context.Context, s session, _ []string) iter.Seq2[client.Source, error] {
			return s.Sources(ctx)
		},
		header: "SOURCE\tKIND\tSTATE\tSINCE\tOLDEST\tSET ASIDE\tERROR",
		row: func(s client.Source) []any {
			return []any{s.Name, s.Kind, s.State, when(s.Since), s.OldestAge, s.SetAside, s.Error}
		},
		whenEmpty: "There are no sources. The server's config file declares them.",
	}.command(cmd))
}

// warnOfSources is a postscript. A token that is limited to some queues may not see sources, and gets none.
func warnOfSources(ctx context.Context, s session) {
	for source, err := range s.Sources(ctx) {
		if err != nil {
			return
		}
		if source.State == client.SourceDown {
			s.aside().say("Source %s is DOWN: %s", source.Name, source.Error)
		}
		if source.SetAside > 0 {
			s.aside().say("Source %s has set aside %s. See: %s", source.Name, phrase.Count(source.SetAside, "message", "messages"), setAsideQuery)
		}
	}
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the SQL for the outbox and for once, in your own PostgreSQL",
		Long: `Print the SQL that creates reknock_outbox and reknock_once in your application's PostgreSQL.
It is safe to run again. The server's own tables need nothing of the kind.`,
		Example: `  reknock schema | psql "$DATABASE_URL"`,
		Args:    cobra.NoArgs,
		Run:     func(cmd *cobra.Command, _ []string) { fmt.Fprint(cmd.OutOrStdout(), client.Schema) },
	}
}
