// Package demo tells the story of one event on a real server, and checks its ending. It can then keep the server busy, for a look at the console.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/reknock/reknock/client"
)

const (
	eventID = "shipment:42:v3"
	topic   = "shipment.updated"
)

type story struct {
	out       io.Writer
	server    *process
	providers []*provider
	sms       *provider
}

// Run tells the story on out. binary is the reknock to run as the server. With keep it goes on until ctx ends.
func Run(ctx context.Context, binary string, keep bool, out io.Writer) error {
	dir, err := os.MkdirTemp("", "reknock-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	s := story{out: out, server: newProcess(binary, filepath.Join(dir, "demo.db"))}
	for _, name := range []string{"email", "sms", "chat", "timeline"} {
		p := newProvider(name)
		defer p.close()
		s.providers = append(s.providers, p)
	}
	s.sms = s.providers[1]
	defer s.server.kill()

	if err := s.tell(ctx); err != nil || !keep {
		return err
	}
	return s.keep(ctx)
}

func (s *story) tell(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, chapter := range []func(context.Context) error{s.subscribe, s.fail, s.redrive, s.restart, s.count} {
		if err := chapter(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *story) subscribe(ctx context.Context) error {
	s.say("1. A server starts on a temporary database. Four queues subscribe to %s,\n"+
		"   and each pushes to a mock provider: email, sms, chat and timeline.", topic)
	err := s.server.start(ctx)
	for i := 0; i < len(s.providers) && err == nil; i++ {
		_, err = s.server.SetQueue(ctx, client.QueueSettings{
			Name:   s.providers[i].name,
			Topics: []string{topic},
			Retry:  client.Retry{MaxAttempts: 3, Base: client.Duration(400 * time.Millisecond)},
			Push:   &client.Push{Webhook: client.Webhook{URL: s.providers[i].url(), Timeout: client.Duration(time.Second)}},
		})
	}
	return err
}

func (s *story) fail(ctx context.Context) error {
	s.say("\n2. The SMS provider is broken. Event %s is published, and only SMS is retried.", eventID)
	s.sms.behave(broken)
	event := client.Event{ID: eventID, Topic: topic, Payload: []byte(`{"shipment":42,"status":"out_for_delivery"}`)}
	if _, err := s.server.Publish(ctx, event); err != nil {
		return err
	}
	for _, p := range s.providers {
		if p != s.sms {
			if err := s.await(ctx, p, client.StateDelivered, 0); err != nil {
				return err
			}
		}
	}
	return s.await(ctx, s.sms, client.StateDead, 0)
}

func (s *story) redrive(ctx context.Context) error {
	s.say("\n3. It has run out of attempts, and waits in the DLQ. The provider is mended, and an operator runs:\n"+
		"     reknock redrive sms --event %s --reason 'the provider is back'", eventID)
	s.sms.behave(silent)
	_, err := s.server.StartRedrive(ctx, s.sms.name, client.RedriveRequest{
		Selector: client.Selector{EventID: eventID},
		Action:   client.Action{Reason: "the provider is back"},
	})
	if err != nil {
		return err
	}
	select {
	case <-s.sms.accepted:
		s.say("\n4. The worst moment: the provider has sent the SMS, and has not yet said so. kill -9 the server.")
		s.server.kill()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *story) restart(ctx context.Context) error {
	s.say("\n5. The server starts again. It cannot know what happened, so once the lease has run out it\n" +
		"   repeats the call, with the same idempotency key and marked as maybe sent.")
	s.sms.behave(working)
	if err := s.server.start(ctx); err != nil {
		return err
	}
	return s.await(ctx, s.sms, client.StateDelivered, 3)
}

func (s *story) count(context.Context) error {
	s.say("\nWhat the providers themselves counted:")
	table := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  PROVIDER\tCALLS\tFAILED\tKNOWN KEY\tMESSAGES RECEIVED")
	var err error
	for _, p := range s.providers {
		n := p.tally()
		fmt.Fprintf(table, "  %s\t%d\t%d\t%d\t%d\n", p.name, n.failed+n.repeats+n.received, n.failed, n.repeats, n.received)
		if n.received != 1 {
			err = fmt.Errorf("%s received %d messages, and should have received one", p.name, n.received)
		}
	}
	return errors.Join(table.Flush(), err)
}

// await tells of each attempt at p's delivery beyond the first told, until it is in the state.
func (s *story) await(ctx context.Context, p *provider, state client.State, told int) error {
	for {
		record, err := s.record(ctx, p)
		if err != nil {
			return err
		}
		for ; told < len(record.History) && record.History[told].Outcome != ""; told++ {
			attempt := record.History[told]
			line := fmt.Sprintf("     %-9s attempt %d  %-13s  %s", p.name, attempt.Attempt, attempt.Outcome, attempt.Error)
			s.say("%s", strings.TrimRight(line, " "))
		}
		if record.State == state {
			return nil
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (s *story) record(ctx context.Context, p *provider) (client.DeliveryRecord, error) {
	for d, err := range s.server.Deliveries(ctx, client.DeliveryFilter{EventID: eventID, Queue: p.name}) {
		if err != nil {
			return client.DeliveryRecord{}, err
		}
		return s.server.Delivery(ctx, d.ID)
	}
	return client.DeliveryRecord{}, fmt.Errorf("the event has no delivery for %s", p.name)
}

func (s *story) say(format string, args ...any) { fmt.Fprintf(s.out, format+"\n", args...) }
