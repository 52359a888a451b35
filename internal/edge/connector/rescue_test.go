package connector_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/edge/connector"
)

// endless is a broker that always has another message, and its own inbox.
type endless struct {
	driver
	fetched, acked int
}

func (b *endless) Subscribe(context.Context, connector.Subscription) (connector.Inbox, error) {
	return b, nil
}
func (*endless) SetAsideName(string) string                     { return "aside" }
func (*endless) CheckSubscription(connector.Subscription) error { return nil }
func (*endless) Extend(context.Context, []connector.Incoming)   {}
func (*endless) Oldest(context.Context) (time.Time, error)      { return time.Now(), nil }
func (*endless) CountSetAside(context.Context) (int, error)     { return 0, nil }

func (b *endless) Fetch(context.Context, int) ([]connector.Incoming, error) {
	b.fetched++
	return []connector.Incoming{{Body: []byte("1")}}, nil
}

func (b *endless) Ack(_ context.Context, all []connector.Incoming) error {
	b.acked += len(all)
	return nil
}

// fillsUp is a sink whose queue is full from just after it has said that it is ready.
type fillsUp struct {
	connector.Stalls
	full    bool
	ids     map[string]bool
	backlog connector.Backlog
}

var errFull = errors.New("the queue is full")

func (*fillsUp) Stalled(context.Context, string) (bool, error) { return false, nil }
func (s *fillsUp) Show(backlog connector.Backlog)              { s.backlog = backlog }

func (s *fillsUp) Ready(context.Context, client.Event) error {
	if s.full {
		return errFull
	}
	s.full = true
	return nil
}

func (s *fillsUp) Accept(_ context.Context, messages []connector.Message) ([]*client.Error, error) {
	s.ids[messages[0].ID] = true
	if !messages[0].Overfill {
		return nil, errFull
	}
	return make([]*client.Error, len(messages)), nil
}

func TestWhatIsHeldForAFullQueueIsStoredBeforeABrokerTakesItBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker, sink, began := &endless{}, &fillsUp{ids: map[string]bool{}}, time.Now()
		targets := connector.NewTargets(nil, []connector.Connector{{Name: "c", Driver: broker}}, slog.New(slog.DiscardHandler))
		source, err := targets.Source("s", connector.BrokerSettings{Connector: "c", Subscription: connector.Subscription{From: "q"}, Topic: "t"})
		if err != nil {
			t.Fatal(err)
		}
		defer source.Close()
		for ; time.Since(began) < time.Hour; time.Sleep(time.Second) {
			err, age := source.Receive(t.Context(), sink), time.Since(began)
			if stored := broker.acked == 1; !errors.Is(err, errFull) || broker.fetched != 1 || stored != (age > 30*time.Second) || !sink.backlog.Oldest.Equal(began) {
				t.Fatalf("after %s: %+v, %+v, %v", age, broker, sink, err)
			}
		}
		if len(sink.ids) != 1 {
			t.Errorf("a message without an id was offered as %v", sink.ids)
		}
	})
}
