// Package cast has the clients of a server under test: publishers, workers, clients of SQS, an operator and a provider,
// who behave as badly as real ones. They go by the clock of the test, be that virtual or real, and by a seed.
package cast

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/testkit/proof/checker"
)

// Cast is all of them.
type Cast struct {
	Seed    uint64
	History *checker.History
	// Transport leads to the server, and records in History.
	Transport  http.RoundTripper
	URL, Token string
	// Webhook is where the queue that pushes has its target, which hands each call to Provide.
	Webhook string
	// Publishers is how many there are. Each sends about three events a second.
	Publishers int

	calm, over, spoilt  atomic.Bool
	troublemakers, rest sync.WaitGroup
	weather             atomic.Int32
	actors              uint64
	providers           []string // of the queues
	inbox, deadLetters  string   // the queues of the SQS clients

	mu        sync.Mutex
	published []*client.Published // all that publishers were told of, for the operator to pick from
}

// Start declares the queues, and sets everyone to work.
func (c *Cast) Start() error {
	if err := c.actor("admin").declare(); err != nil {
		return err
	}
	for _, role := range append(slices.Repeat([]func(*actor){(*actor).publish}, c.Publishers), (*actor).send, (*actor).operate, (*actor).makeWeather) {
		a := c.actor("client")
		c.troublemakers.Go(func() {
			for !c.calm.Load() {
				role(a)
			}
		})
	}
	for _, queue := range []string{Email, Email, SMS, SMS, Ledger, Ledger, Deaths} {
		c.employ(queue, (*actor).work)
	}
	for _, queue := range []string{c.inbox, c.inbox, c.deadLetters} {
		c.employ(queue, (*actor).receive)
	}
	return nil
}

func (c *Cast) employ(queue string, step func(*actor, string)) {
	a := c.actor(queue)
	c.rest.Go(func() {
		for !c.over.Load() {
			step(a, queue)
		}
	})
}

// Calm stops the publishers and the operator, and has workers and the provider behave from now on.
func (c *Cast) Calm() {
	c.calm.Store(true)
	c.troublemakers.Wait()
}

// Finish follows Calm. It undoes what holds work back, waits for all of it to end, and returns what the server then says.
// Work that is left after patience is for the checker to find.
func (c *Cast) Finish(ctx context.Context, patience time.Duration) (checker.Ending, error) {
	a, giveUp := c.actor("admin"), time.Now().Add(patience)
	time.Sleep(2 * wake.RetryInterval) // a schedule that the last fault held up catches up at its next try, unless it is paused by then
	a.act("schedule/pause/"+schedule, client.Action{Reason: a.name()})
	if why := (client.Action{Reason: a.name()}); c.spoilt.Load() { // the DLQ has enough to hold some back
		a.act("queue/dlq/redrive/"+Email, client.RedriveRequest{Action: why, ID: why.Reason, Limit: 100, Controls: carefully})
	}
	for quiet := time.Now(); time.Since(quiet) < afterthought && time.Now().Before(giveUp); a.pause(time.Second) {
		if !a.tidy(ctx) {
			quiet = time.Now()
		}
	}
	c.Stop()
	return checker.Ask(ctx, c.Client())
}

// afterthought is how long all must be quiet, since an automatic redrive may be yet to come.
const afterthought = 3 * autoRedriveWait

// Stop waits for everyone to leave.
func (c *Cast) Stop() {
	c.over.Store(true)
	c.Calm()
	c.rest.Wait()
}

// Client is for reading.
func (c *Cast) Client() *client.Client {
	return client.New(c.URL, c.Token, client.WithHTTPClient(&http.Client{Transport: c.Transport}), client.WithRetries(0))
}

// actor is one client. Only its own goroutine draws on its dice.
type actor struct {
	*Cast
	dice  *rand.Rand
	label string
	names int
}

func (c *Cast) actor(role string) *actor {
	c.actors++
	return &actor{Cast: c, dice: rand.New(rand.NewPCG(c.Seed, c.actors)), label: fmt.Sprint(role, c.actors)}
}

// name returns one that nobody has used, for an id or a reason.
func (a *actor) name() string {
	a.names++
	return fmt.Sprint(a.label, "-", a.names)
}

func (a *actor) chance(p float64) bool { return a.dice.Float64() < p }

// slips is chance for what only happens before the calm.
func (a *actor) slips(p float64) bool { return a.chance(p) && !a.calm.Load() }

// pause is to the nanosecond, so that in virtual time no two actors wake together.
func (a *actor) pause(most time.Duration) { time.Sleep(1 + time.Duration(a.dice.Int64N(int64(most)))) }

func (a *actor) between(low, high time.Duration) client.Duration {
	return client.Duration((low + time.Duration(a.dice.Int64N(int64(high-low)))).Truncate(time.Millisecond))
}

func oneOf[T any](a *actor, choices ...T) T { return choices[a.dice.IntN(len(choices))] }
