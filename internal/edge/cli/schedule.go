package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/phrase"
)

func scheduleCommand() *cobra.Command {
	return group("schedule", "Publish events by the clock",
		scheduleSetCommand(),
		scheduleListCommand(),
		getCommand("SCHEDULE", "Show one schedule", "schedule get digest", (*client.Client).Schedule, showSchedule),
		schedulePreviewCommand(),
		scheduleActionCommand("pause", "Stop a schedule's ticks", (*client.Client).PauseSchedule, showSchedule),
		scheduleActionCommand("resume", "Let a schedule tick again, and make up for the pause as --missed says", (*client.Client).ResumeSchedule, showSchedule),
		scheduleActionCommand("run", "Publish a schedule's event now", (*client.Client).RunSchedule, showPublished),
		scheduleActionCommand("delete", "Delete a schedule; its events stay", (*client.Client).DeleteSchedule, func(s session, deleted client.Schedule) error {
			return s.show(deleted, func() { s.say("Deleted schedule %s.", deleted.Name) })
		}),
	)
}

const scheduleHeader = "SCHEDULE\tTICKS\tTIMEZONE\tTO\tMISSED\tNEXT\tLAST\tSKIPPED\tNOTES"

func scheduleRow(s client.Schedule) []any {
	next, notes := when(s.NextTickAt), []string{}
	if s.Paused {
		next = "paused"
	}
	if s.Problem != "" {
		notes = append(notes, s.Problem)
	}
	if s.Overlap == client.OverlapSkip {
		notes = append(notes, "no overlap")
	}
	if s.ManagedByConfig {
		notes = append(notes, "from config")
	}
	to := cmp.Or(strings.Join(s.Queues, ", "), "topic "+s.Topic)
	return []any{s.Name, phrase.Recurrence(s.ScheduleSettings), s.Timezone, to, s.Missed, next, when(s.LastTickAt), s.Skipped, strings.Join(notes, ", ")}
}

func showSchedule(s session, schedule client.Schedule) error {
	return s.show(schedule, func() {
		s.table(scheduleHeader, [][]any{scheduleRow(schedule)})
		if len(schedule.CatchUp) > 0 {
			s.aside().say("%s", phrase.CatchUp(schedule))
		}
	})
}

func scheduleListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List schedules, with their next and last ticks", Example: "  reknock schedule list", Args: noArguments}
	return listing[client.Schedule]{
		fetch: func(ctx context.Context, s session, _ []string) iter.Seq2[client.Schedule, error] {
			return s.Schedules(ctx)
		},
		header: scheduleHeader, row: scheduleRow,
		whenEmpty: "There are no schedules yet. Make one with: reknock schedule set NAME --cron '@hourly' --topic TOPIC",
	}.command(cmd)
}

func scheduleSetCommand() *cobra.Command {
	var request client.SetScheduleRequest
	var rest changeFlags
	cmd := &cobra.Command{
		Use:   "set SCHEDULE",
		Short: "Create a schedule, or change some of its settings",
		Long: `Create a schedule, or change the settings that flags name. The others stay as they are.
Each tick publishes one event, whose id is SCHEDULE@TIME and whose entity is schedule:SCHEDULE.`,
		Example: `  reknock schedule set digest --cron '30 9 * * 1-5' --timezone America/New_York --topic digest.due --payload '{"kind":"daily"}'
  reknock schedule set sync --every 90s --overlap skip --queue sync`,
		Args: oneArgument,
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Cron, "cron", "", "five fields, six with seconds first, or a word such as @hourly")
	flags.Var(spanFlag(&request.Every), "every", "in the place of --cron: the time between ticks")
	flags.StringVar(&request.Timezone, "timezone", "", "an IANA `name` (default UTC)")
	flags.StringVar(&request.Topic, "topic", "", "the topic that finds the subscribers")
	flags.StringSliceVar(&request.Queues, "queue", nil, "a subscriber, by `name`; repeatable, and replaces the list")
	turnFlags(flags, &request.Tenant, &request.Priority)
	flags.StringVar(&request.Missed, "missed", "", "which ticks to make up for after downtime or a pause: latest, all or skip (default latest)")
	flags.StringVar(&request.Overlap, "overlap", "", "what to do with a tick while an earlier one's work is live: allow or skip (default allow)")
	payload := flags.String("payload", "", "the `JSON` that each event carries (default null)")
	rest.addFlags(flags, "queues")
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		request.Name, request.Payload = args[0], []byte(*payload)
		if flags.Changed("payload") && !json.Valid(request.Payload) {
			return exit(exitUsage, `--payload is not JSON; quote it for the shell, as in '{"n":1}' or '"text"'`)
		}
		schedule, err := s.SetSchedule(ctx, request, rest.options()...)
		if err != nil {
			return err
		}
		return showSchedule(s, schedule)
	})
}

func schedulePreviewCommand() *cobra.Command {
	var query client.PreviewQuery
	cmd := &cobra.Command{
		Use: "preview CRON", Short: "Show when a cron expression would tick; quote it for the shell", Args: oneArgument,
		Example: "  reknock schedule preview '30 2 * * *' --timezone America/New_York --after 2030-03-09T00:00:00Z",
	}
	cmd.Flags().StringVar(&query.Timezone, "timezone", "UTC", "an IANA `name`")
	cmd.Flags().Var(timeFlag(&query.After), "after", "an RFC 3339 time (default: now)")
	cmd.Flags().Var(countFlag(&query.Count), "count", "how many ticks to show (default 10)")
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		query.Cron = args[0]
		ticks, err := s.PreviewSchedule(ctx, query)
		if err != nil {
			return err
		}
		zone, err := time.LoadLocation(query.Timezone)
		if err != nil {
			return fmt.Errorf("the server knows the time zone, and this machine does not: %w", err)
		}
		var rows [][]any
		for _, tick := range ticks.Items {
			rows = append(rows, []any{tick, tick.Std().In(zone).Format("Mon 2006-01-02 15:04:05 MST")})
		}
		return s.show(ticks, func() { s.table("TICK\tLOCAL TIME", rows) })
	})
}

func scheduleActionCommand[T any](
	verb, short string, act func(*client.Client, context.Context, string, string) (T, error), show func(session, T) error,
) *cobra.Command {
	return actionCommand(verb+" SCHEDULE", short, "schedule "+verb+" digest --reason 'ticket 311'", act, show)
}
