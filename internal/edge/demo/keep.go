package demo

import (
	"context"
	"log/slog"
	"net/url"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reknock/reknock/client"
)

// keep leaves the story's server up, and gives it a bad day until ctx ends.
func (s *story) keep(ctx context.Context) error {
	day := newDay(s.server.Client)
	work, running := errgroup.WithContext(ctx)
	err := day.setUp(running)
	if err == nil {
		quiet := slog.New(slog.DiscardHandler)
		for _, q := range day.queues() {
			work.Go(func() error {
				return s.server.Work(running, q.Name, q.handler, client.WorkOptions{Concurrency: 8, Drain: time.Millisecond, Log: quiet})
			})
		}
		work.Go(func() error { return day.publish(running) })
		s.invite()
		err = work.Wait()
	}
	if ctx.Err() != nil {
		return nil // that is how it is meant to end
	}
	return err
}

func (s *story) invite() {
	s.say(`
The server stays up, and is having a bad day:
  the SMS carrier throttles, and the partner's endpoint goes down for minutes at a time;
  a bad deploy has killed some e-mails, and a redrive of the class template_missing now gets them through;
  other deliveries die of other causes, and some reminders come close to their deadlines.

This link signs in to its console:
  %[1]s/sign-in?next=%[3]s#token=%[2]s

For the CLI:
  export REKNOCK_URL=%[1]s REKNOCK_TOKEN=%[2]s

Ctrl-C ends it, and leaves nothing behind.`, s.server.url, s.server.token, url.QueryEscape("/?span=15m"))
}
