package cli

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/phrase"
)

const noQueues = "There are no queues yet. Make one with: reknock queue set NAME --topic TOPIC"

func queueCommand() *cobra.Command {
	return group("queue", "Set, list, pause and delete queues",
		queueSetCommand(),
		queueListCommand(),
		getCommand("QUEUE", "Show all settings of a queue, as a config file would have them", "queue get sms", (*client.Client).Queue, showSettings),
		queueSwitchCommand("pause", "Start no new attempts; events are still accepted", "paused", (*client.Client).PauseQueue),
		queueSwitchCommand("resume", "Let a paused queue work again", "running", (*client.Client).ResumeQueue),
		queueDeleteCommand(),
	)
}

func queueListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List queues and their settings", Example: "  reknock queue list", Args: noArguments}
	return listing[client.Queue]{fetch: allQueues, header: settingsHeader, row: settingsRow, whenEmpty: noQueues}.command(cmd)
}

func allQueues(ctx context.Context, s session, _ []string) iter.Seq2[client.Queue, error] {
	return s.Queues(ctx)
}

func showSettings(s session, q client.Queue) error {
	text, err := asYAML(q.QueueSettings)
	if err != nil {
		return err
	}
	return s.show(q, func() {
		for line := range strings.Lines(text) {
			s.say("%s", strings.TrimSuffix(line, "\n"))
		}
	})
}

const settingsHeader = "QUEUE\tTOPICS\tDELIVERED BY\tATTEMPTS\tBACKOFF\tLEASE\tREDRIVES\tNOTES"

func settingsRow(q client.Queue) []any {
	backoff := q.Retry.Base.String() + " to " + q.Retry.Max.String()
	return []any{q.Name, strings.Join(q.Topics, ", "), phrase.DeliveredBy(q.Push), q.Retry.MaxAttempts, backoff, q.Lease, *q.MaxRedrives, strings.Join(notes(q), ", ")}
}

func notes(q client.Queue) (list []string) {
	if q.Paused {
		list = append(list, "paused")
	}
	if q.Pace != nil {
		list = append(list, paceNote(q))
	}
	if q.AutoRedrive != nil {
		list = append(list, "redrives "+strings.Join(q.AutoRedrive.Classes, " ")+" by itself")
	}
	if q.MaxBacklog > 0 {
		list = append(list, fmt.Sprint("backlog up to ", q.MaxBacklog))
	}
	if q.ManagedByConfig {
		list = append(list, "from config")
	}
	return list
}

func queueSwitchCommand(verb, short, state string, act func(*client.Client, context.Context, string, string) (client.Queue, error)) *cobra.Command {
	return actionCommand(verb+" QUEUE", short, "queue "+verb+" sms --reason 'provider maintenance'", act, func(s session, q client.Queue) error {
		return s.show(q, func() { s.say("Queue %s is %s.", q.Name, state) })
	})
}

// warnIfPaused explains work that is due and does not start. It is a courtesy, and never fails.
func (s session) warnIfPaused(ctx context.Context, queue string) {
	if q, err := s.Queue(ctx, queue); err == nil && q.Paused {
		fmt.Fprintf(s.stderr, "Queue %s is paused, and starts no attempt until: reknock queue resume %[1]s --reason '...'\n", queue)
	}
}

func queueDeleteCommand() *cobra.Command {
	var request client.DeleteQueueRequest
	cmd := &cobra.Command{
		Use: "delete QUEUE", Short: "Delete a queue; the records of its deliveries stay", Args: oneArgument,
		Example: "  reknock queue delete sms --reason 'we no longer send SMS'",
	}
	reasonFlag(cmd, &request.Reason)
	cmd.Flags().BoolVar(&request.Force, "force", false, "cancel its live and dead deliveries")
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		deleted, err := s.DeleteQueue(ctx, args[0], request)
		if err != nil {
			return err
		}
		return s.show(deleted, func() {
			s.say("Deleted queue %s, and cancelled %s.", args[0], deliveries(deleted.Cancelled))
		})
	})
}
