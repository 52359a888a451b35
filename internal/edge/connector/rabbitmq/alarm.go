package rabbitmq

import (
	"context"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// alarm follows what RabbitMQ tells a connection that has published: that it is short of memory or disk and
// has stopped reading, or that it reads again. What was written meanwhile is not lost, and is acted on then.
type alarm struct {
	mu     sync.Mutex
	raised context.Context
	raise  context.CancelCauseFunc
}

func watchAlarm(c *amqp.Connection) *alarm {
	a := &alarm{}
	a.clear()
	notices := c.NotifyBlocked(make(chan amqp.Blocking, 1))
	go func() {
		for notice := range notices {
			if notice.Active {
				a.raise(connector.Refusal(delivery.Unavailable, "blocked", "RabbitMQ has an alarm, and takes no messages: %s", notice.Reason))
			} else if a.next().Err() != nil {
				a.clear()
			}
		}
	}()
	return a
}

func (a *alarm) clear() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.raised, a.raise = context.WithCancelCause(context.Background())
}

// next returns a context that ends at the next alarm, or has ended if there is one now. Its cause is a *connector.Fault.
func (a *alarm) next() context.Context {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.raised
}
