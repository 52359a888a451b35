package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
)

func tokenCommand() *cobra.Command {
	return group("token", "Create, list and revoke tokens", tokenCreateCommand(), tokenListCommand(), tokenRevokeCommand())
}

func tokenCreateCommand() *cobra.Command {
	var grant client.Grant
	var scopes []string
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a token, and print its secret",
		Long: `Create a token. Its secret goes to stdout, and is never shown again. Its name is the
actor in the audit trail, so give each person and each service their own.

  publish   publish events
  work      take and settle leases
  read      see records, and no payloads
  retry     read, and replay or redrive the dead within their cap
  operate   retry, and pause, cancel, correct, redrive, dismiss and erase
  reveal    read, and see payloads and what providers replied
  admin     all of those, and queue settings and tokens`,
		Example: `  reknock token create on-call --scope operate,reveal
  reknock token create sms-worker --scope work --queue sms
  reknock token create shipping --scope publish --topic 'shipment.>'
  reknock token create acme-portal --scope retry --tenant acme --expires-in 1h`,
		Args: oneArgument,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&scopes, "scope", nil, "a `scope` from the list above; repeatable (required)")
	flags.StringSliceVar(&grant.Queues, "queue", nil, "limit it to the queue of this `name`; repeatable")
	flags.StringSliceVar(&grant.Topics, "topic", nil, "limit it to the topics of this `pattern`; repeatable")
	flags.StringArrayVar(&grant.Tenants, "tenant", nil, "limit it to the work of the tenant of this `name`; repeatable")
	flags.Var(durationFlag(&grant.ExpiresIn), "expires-in", "how long it is good (default: until it is revoked)")
	flags.Var(rateFlag(&grant.Rate), "rate", "the most calls and events on each node, such as 100/s; settling is never limited")
	cobra.CheckErr(cmd.MarkFlagRequired("scope"))
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		grant.Name = args[0]
		for _, scope := range scopes {
			grant.Scopes = append(grant.Scopes, client.Scope(strings.TrimSpace(scope)))
		}
		token, err := s.CreateToken(ctx, grant)
		if err != nil {
			return err
		}
		return s.show(token, func() {
			fmt.Fprintf(s.stderr, "Created token %s. Its secret, for %s, is never shown again:\n", token.Name, tokenVariable)
			s.say("%s", token.Secret)
		})
	})
}

func tokenListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List tokens, without their secrets", Example: "  reknock token list", Args: noArguments}
	return listing[client.Token]{
		fetch:  func(ctx context.Context, s session, _ []string) iter.Seq2[client.Token, error] { return s.Tokens(ctx) },
		header: "TOKEN\tSCOPES\tQUEUES\tTOPICS\tRATE\tCREATED\tBY\tTENANTS\tEXPIRES",
		row: func(t client.Token) []any {
			queues, topics := strings.Join(t.Queues, ", "), strings.Join(t.Topics, ", ")
			if cmp.Or(queues, topics) == "" {
				queues, topics = "all", "all"
			}
			rate := ""
			if t.Rate != (client.Rate{}) {
				rate = t.Rate.String()
			}
			return []any{t.Name, strings.Trim(fmt.Sprint(t.Scopes), "[]"), queues, topics, rate, when(t.CreatedAt), t.CreatedBy, strings.Join(t.Tenants, ", "), when(t.ExpiresAt)}
		},
		whenEmpty: "There is only the admin token. Make another with: reknock token create NAME --scope SCOPE",
	}.command(cmd)
}

func tokenRevokeCommand() *cobra.Command {
	return actionCommand("revoke NAME", "End a token", "token revoke sms-worker --reason 'it was in a log'", (*client.Client).RevokeToken,
		func(s session, token client.Token) error {
			return s.show(token, func() { s.say("Revoked token %s.", token.Name) })
		})
}
