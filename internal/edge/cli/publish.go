package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/phrase"
)

func publishCommand() *cobra.Command {
	var event client.Event
	var debounce client.Debounce
	var file string
	cmd := &cobra.Command{
		Use:   "publish [PAYLOAD]",
		Short: "Publish one event, or many from JSON Lines",
		Long: `Publish one event whose payload is the JSON text PAYLOAD.

Without PAYLOAD, read JSON Lines from --file or from stdin: an event a line, with the
fields of the API. Flags then fill in what a line leaves out. A bad line is reported
with its number, and the others are published. Give each event an id, and the same
file can be published again without repeating anything.`,
		Example: `  reknock publish --topic shipment.updated --id shipment:42:v3 '{"status":"shipped"}'
  reknock publish --file events.jsonl
  echo '{"id":"a1","payload":{"to":"+15550100"}}' | reknock publish --queue sms`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("give one PAYLOAD, quoted for the shell; the topic goes into --topic")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	eventFlags(cmd, &event, &debounce)
	flags.StringVarP(&file, "file", "f", "", "a file of JSON Lines, or - for stdin")

	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		if debounce != (client.Debounce{}) {
			event.Debounce = &debounce
		}
		switch onePayload := len(args) == 1 && args[0] != "-"; {
		case onePayload && file != "":
			return exit(exitUsage, "give a PAYLOAD or --file, not both")
		case onePayload:
			event.Payload = json.RawMessage(args[0])
			return publishOne(ctx, s, event)
		case event.ID != "":
			return exit(exitUsage, "--id names one event, so it needs a PAYLOAD; in JSON Lines each line has its own")
		case file == "" && len(args) == 0 && isTerminal(cmd.InOrStdin()):
			return exit(exitUsage, "give a PAYLOAD, or JSON Lines with --file or on stdin")
		}
		input, err := openInput(file, cmd.InOrStdin())
		if err != nil {
			return exit(exitUsage, "%w", err)
		}
		defer input.Close()
		return publishLines(ctx, s, input, event)
	})
}

func eventFlags(cmd *cobra.Command, event *client.Event, debounce *client.Debounce) {
	flags := cmd.Flags()
	flags.StringVar(&event.ID, "id", "", "the event's id, which makes publishing it again harmless")
	flags.StringVar(&event.Topic, "topic", "", "the topic that finds the subscribers")
	flags.StringSliceVar(&event.Queues, "queue", nil, "a subscriber, by `name`; repeatable")
	flags.Var(headersFlag(&event.Headers), "header", "a `header` that travels beside the payload, as 'Name: value'; repeatable")
	turnFlags(flags, &event.Tenant, &event.Priority)
	flags.StringVar(&event.Entity, "entity", "", "what the event is about, such as shipment:42")
	flags.Var(durationFlag(&event.Delay), "delay", "hold the deliveries back this long")
	flags.Var(timeFlag(&event.RunAt), "run-at", "hold the deliveries back until this RFC 3339 time")
	flags.Var(relativeFlag(&event.Deadline, fromNow), "deadline", "expire what still waits at this RFC 3339 time, or this long from now")
	flags.StringVar(&event.OrderKey, "order-key", "", "run one at a time and in publish order with others that have this `key`")
	flags.StringVar(&event.ReplaceKey, "replace-key", "", "end what is waiting, paused or dead of earlier events with this `key`")
	flags.StringVar(&debounce.Key, "debounce-key", "", "let a newer event with this `key` take its place while it waits")
	flags.Var(durationFlag(&debounce.Wait), "debounce-wait", "how long it waits for a newer one")
	flags.Var(spanFlag(&debounce.MaxWait), "debounce-max-wait", "the longest that a series of them waits in all")
	cmd.MarkFlagsRequiredTogether("debounce-key", "debounce-wait")
	flags.BoolVar(&event.AllowUnrouted, "allow-unrouted", false, "accept an event that has no subscriber")
}

func openInput(file string, stdin io.Reader) (io.ReadCloser, error) {
	if file == "" || file == "-" {
		return io.NopCloser(stdin), nil
	}
	return os.Open(file)
}

func publishOne(ctx context.Context, s session, event client.Event) error {
	if !json.Valid(event.Payload) {
		return exit(exitUsage, `PAYLOAD is not JSON; quote it for the shell, as in '{"n":1}' or '"text"', `+
			`or name a file of events with --file`)
	}
	published, err := s.Publish(ctx, event)
	if err != nil {
		return err
	}
	return showPublished(s, published)
}

func showPublished(s session, published client.Published) error {
	return s.show(published, func() {
		if published.Duplicate {
			s.say("Event %s was published before; nothing was added.", published.ID)
		} else {
			s.say("Published %s to %s.", published.ID, phrase.Count(len(published.Deliveries), "queue", "queues"))
		}
		for _, d := range published.Deliveries {
			s.say("  %s", strings.TrimSpace(d.ID+"  "+d.Queue+"  "+string(d.State)))
		}
	})
}
