package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/textfile"
)

// revealCommand prints what reveal returns.
func revealCommand(cmd *cobra.Command, reveal func(c *client.Client, ctx context.Context, id, reason string) (json.RawMessage, error)) *cobra.Command {
	reason := cmd.Flags().String("reason", "", "why, for the audit trail")
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		revealed, err := reveal(s.Client, ctx, args[0], *reason)
		if err != nil {
			return err
		}
		return printRevealed(s, revealed)
	})
}

// printRevealed keeps the bytes, except that on a terminal it escapes what could steer that.
func printRevealed(s session, revealed []byte) error {
	if isTerminal(s.stdout) {
		revealed = []byte(clean.JSON(string(revealed)) + "\n")
	}
	_, err := s.stdout.Write(revealed)
	return err
}

func payloadCommand() *cobra.Command {
	return revealCommand(&cobra.Command{
		Use: "payload ID", Short: "Print the payload of a delivery; this is audited", Args: oneArgument,
		Example: "  reknock delivery payload dlv_42 --reason 'ticket 311' > payload.json",
	}, (*client.Client).Payload)
}

func headersCommand() *cobra.Command {
	return revealCommand(&cobra.Command{
		Use: "headers ID", Short: "Print the headers of a delivery, as JSON; this is audited", Args: oneArgument,
		Example: "  reknock delivery headers dlv_42 --reason 'ticket 311'",
	}, func(c *client.Client, ctx context.Context, id, reason string) (json.RawMessage, error) {
		headers, err := c.Headers(ctx, id, reason)
		if err != nil {
			return nil, err
		}
		return jsonv2.Marshal(headers, jsonv2.Deterministic(true))
	})
}

func correctCommand() *cobra.Command {
	var correction client.Correction
	var file string
	cmd := &cobra.Command{
		Use:   "correct ID [PAYLOAD]",
		Short: "Replace the payload of one delivery",
		Long: `Replace the payload of one delivery with the JSON text PAYLOAD, or with that of --file.
The event and its other deliveries stay as they are. A dead delivery stays dead until it is replayed.`,
		Example: `  reknock delivery correct dlv_42 '{"to":"+15550100"}' --reason 'a digit was missing'
  reknock delivery correct dlv_42 --file payload.json --new-key --reason 'the provider remembers its refusal'`,
		Args: func(_ *cobra.Command, args []string) error {
			if fromFile := file != ""; fromFile && len(args) != 1 || !fromFile && len(args) != 2 {
				return errors.New("give a delivery's id, and either a PAYLOAD or --file")
			}
			return nil
		},
	}
	reasonFlag(cmd, &correction.Reason)
	cmd.Flags().StringVarP(&file, "file", "f", "", "a file that holds the payload, or - for stdin")
	cmd.Flags().BoolVar(&correction.NewKey, "new-key", false, "change the idempotency key too")
	cmd.Flags().BoolVar(&correction.Force, "force", false, "allow --new-key although it may have been sent, and so may be sent twice")
	return remote(cmd, func(ctx context.Context, s session, args []string) (err error) {
		if file == "" {
			correction.Payload = json.RawMessage(args[1])
		} else if correction.Payload, err = unlessInterrupted(ctx, func() ([]byte, error) { return readPayload(file, s.stdin) }); err != nil {
			return exit(exitUsage, "%w", err)
		}
		if err := json.Unmarshal(correction.Payload, new(json.RawMessage)); err != nil {
			return exit(exitUsage, "the payload is not JSON: %w", err)
		}
		d, err := s.CorrectDelivery(ctx, args[0], correction)
		if err != nil {
			return err
		}
		return s.show(d, func() {
			s.say("Corrected.")
			tellOutcome(ctx, s, d)
		})
	})
}

func readPayload(file string, stdin io.Reader) ([]byte, error) {
	input, err := openInput(file, stdin)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	data, err := io.ReadAll(io.LimitReader(textfile.AsUTF8(input), longestLine+1))
	if len(data) > longestLine {
		return nil, fmt.Errorf("%s is too long; a payload may be %d bytes at most", file, limit.Payload)
	}
	return bytes.TrimFunc(data, isPadding), err
}
