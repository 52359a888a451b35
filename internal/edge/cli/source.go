package cli

import (
	"context"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/phrase"
)

func setAsideQuery(table string) string {
	return "SELECT seq, error FROM " + table + " WHERE error IS NOT NULL"
}

func sourceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List the sources, and how they stand", Example: "  reknock source list", Args: noArguments,
		Long: "List the sources of the server's config file. To see what an outbox has set aside, and why:\n  " + setAsideQuery("reknock_outbox") +
			"\nA broker has such messages in a queue, stream or topic of their own, each with the header reknock-error.",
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

func connectorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the connectors, and how they stand", Example: "  reknock connector list", Args: noArguments}
	return group("connector", "See the brokers and mail servers that the server reaches", listing[client.Connector]{
		fetch: func(ctx context.Context, s session, _ []string) iter.Seq2[client.Connector, error] {
			return s.Connectors(ctx)
		},
		header:    "CONNECTOR\tKIND\tSTATE\tSINCE\tERROR",
		row:       func(c client.Connector) []any { return []any{c.Name, c.Kind, c.State, when(c.Since), c.Error} },
		whenEmpty: "There are no connectors. The server's config file declares them.",
	}.command(cmd))
}

// tellOfEdges is a postscript. A token that is limited to some queues may see neither connectors nor sources, and gets none.
func tellOfEdges(ctx context.Context, s session) {
	for c, err := range s.Connectors(ctx) {
		if err != nil {
			return
		}
		if c.State == client.SourceDown {
			s.aside().say("Connector %s (%s) is DOWN: %s", c.Name, c.Kind, c.Error)
		} else {
			s.aside().say("Connector %s (%s) is %s.", c.Name, c.Kind, c.State)
		}
	}
	for source, err := range s.Sources(ctx) {
		if err != nil {
			return
		}
		if source.State == client.SourceDown {
			s.aside().say("Source %s is DOWN: %s", source.Name, source.Error)
		}
		if where := source.SetAsideIn; source.SetAside > 0 {
			if source.Kind == "outbox" {
				where = setAsideQuery(where)
			}
			s.aside().say("Source %s has set aside %s. See: %s", source.Name, phrase.Count(source.SetAside, "message", "messages"), where)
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
		Args:    noArguments,
		Run:     func(cmd *cobra.Command, _ []string) { fmt.Fprint(cmd.OutOrStdout(), client.Schema) },
	}
}
