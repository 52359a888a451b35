package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// The cases of this file are about what it may cost a message to be taken.

// refuseRows has a node's PostgreSQL refuse to add to some tables.
func (n node) refuseRows(tables ...string) (mend func()) {
	statements := `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'the disk is full' USING ERRCODE = 'disk_full'; END$$;`
	for _, table := range tables {
		statements += `CREATE TRIGGER refuse BEFORE INSERT ON ` + table + ` FOR EACH ROW EXECUTE FUNCTION refuse();`
	}
	storetest.Exec(n.T, n.Options.DB, statements)
	return func() { storetest.Exec(n.T, n.Options.DB, `DROP FUNCTION refuse CASCADE`) }
}

// A store that refuses only these seems to take writes, until it is given a message.
var deliveries = []string{"live", "finished"}

func (n node) awaitSource(state string) (s client.Source) {
	n.Helper()
	n.Eventually("the source to be "+state, func() bool { s = n.source(); return s.State == state })
	return s
}

// stuckFor waits until the source says that a message has waited so long.
func (n node) stuckFor(age time.Duration) {
	n.Helper()
	n.Eventually("an age of "+age.String(), func() bool { s := n.source(); return s.State == client.SourceDown && s.OldestAge.Std() > age })
}

func (n node) caughtUp(count int) {
	n.Helper()
	n.Equal(len(n.received(count)), count)
	n.Eventually("health", func() bool {
		s := n.source()
		return s.State == client.SourceHealthy && s.OldestAge == 0 && s.SetAside == 0
	})
}

func nothingIsTakenUntilAQueueSubscribes(t *testing.T, r brokerRig) {
	place := r.createStrict(t)
	r.put(t, place, numbered(0, 12)...)
	n := start(t, r, config(t, r, receiving(r, place, "topic: t")))
	for range 2 {
		n.Contains(n.awaitSource(client.SourceDown).Error, "no queue subscribes to topic t")
		n.Restart()
	}
	n.stuckFor(time.Second)
	n.Set(`{"name":"in","topics":["t"]}`)
	n.caughtUp(12)
}

// onPostgres starts a node whose source has yet to see its messages.
func onPostgres(t *testing.T, r brokerRig, place string, count int, refused ...string) (n node, mend func()) {
	n = startOn(t, r, config(t, r, queueIn), storetest.PostgreSQL.New(t))
	n.Stop()
	mend = n.refuseRows(refused...)
	r.put(t, place, numbered(0, count)...)
	return startOn(t, r, config(t, r, queueIn+receiving(r, place, "topic: t")), n.Options.DB), mend
}

func nothingIsTakenUntilTheStoreTakesWrites(t *testing.T, r brokerRig) {
	n, mend := onPostgres(t, r, r.createStrict(t), 12, "events")
	for range 2 {
		n.awaitSource(client.SourceDown)
		n.Restart()
	}
	n.stuckFor(time.Second)
	mend()
	n.caughtUp(12)
}

// whatIsTakenIsHeld has a second node, which polls for longer than SQS hides a message that is not extended.
func whatIsTakenIsHeld(t *testing.T, r brokerRig) {
	place := r.create(t)
	n, mend := onPostgres(t, r, place, 5, deliveries...)
	n.stuckFor(0)
	second := startOn(t, r, config(t, r, queueIn+receiving(r, place, "topic: t")), n.Options.DB)
	n.stuckFor(13 * time.Second)
	if !r.traits().log { // where to read a message again costs it nothing
		n.Lacks(second.Logged(), "source is down")
	}
	mend()
	n.caughtUp(5)
}

func aFullQueueTakesNothing(t *testing.T, r brokerRig) {
	place := r.createStrict(t)
	n := start(t, r, config(t, r, ""))
	n.Set(`{"name":"in","topics":["t"],"max_backlog":1}`)
	n.Fill("in", 1)
	n.Stop()
	r.put(t, place, message{body: "1"})
	n = startOn(t, r, config(t, r, receiving(r, place, "topic: t")), n.Options.DB)
	n.Contains(n.awaitSource(client.SourceDown).Error, "max_backlog")
	n.Restart()
	n.caughtUp(2)
}

// aStopHandsNothingBack has a queue that fills up while the source has more on their way.
func aStopHandsNothingBack(t *testing.T, r brokerRig) {
	const total = 120
	place := r.createStrict(t)
	r.put(t, place, numbered(0, total)...)
	n := start(t, r, config(t, r, "queues: [{name: in, topics: [t], max_backlog: 1}]\n"+receiving(r, place, "topic: t")))
	n.Contains(n.awaitSource(client.SourceDown).Error, "max_backlog")
	n.Stop()
	startOn(t, r, config(t, r, queueIn+receiving(r, place, "topic: t")), n.Options.DB).caughtUp(total)
}

// restartsNeverReachTheDeliveryLimit has more messages than one fetch, so that some are only prefetched.
func restartsNeverReachTheDeliveryLimit(t *testing.T, r *rabbit) {
	for restarts, place := range map[int]string{22: r.create(t), 4: r.declare(t, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int32(1)})} {
		n, mend := onPostgres(t, r, place, 120, deliveries...)
		for range restarts {
			n.awaitSource(client.SourceDown)
			n.Restart()
		}
		mend()
		n.caughtUp(120)
	}
}

func aUserWhoMayOnlyReadLosesNothing(t *testing.T, r *rabbit) {
	r.control(t, "add_user", "reader", password)
	r.control(t, "set_permissions", "reader", "", "", ".*")
	place, sameID := r.declare(t, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int32(1)}), map[string]string{"id": "1"}
	r.put(t, place, message{body: "1", headers: sameID}, message{body: "another", headers: sameID})
	settings := strings.Replace(r.connector(password, r.trust()), "username: reknock", "username: reader", 1)
	n := start(t, r, configWith(t, r, settings, queueIn+receiving(r, place, "topic: t, id_header: id")))
	n.received(1)
	for range 3 {
		n.Contains(n.awaitSource(client.SourceDown).Error, "set aside", "ACCESS_REFUSED")
		n.Restart()
	}
	r.control(t, "set_permissions", "reader", ".*", ".*", ".*")
	n.Eventually("the count", func() bool { return n.source().SetAside > 0 })
	n.Equal(len(r.take(t, n.source().SetAsideIn)), 1)
}

func adoptingAgainAndAgainCostsNothing(t *testing.T, r deadLetterRig) {
	for _, refused := range [][]string{{"events"}, deliveries} {
		place, dlq := r.createWithDLQ(t)
		r.put(t, place, numbered(0, 12)...)
		r.reject(t, place, 12)
		n := startOn(t, r, config(t, r, pushing(r, place, "")), storetest.PostgreSQL.New(t))
		mend := n.refuseRows(refused...)
		var operators sync.WaitGroup
		for range 2 { // neither may be told that there is nothing to adopt, while the other's call holds it all
			operators.Go(func() {
				for range 11 {
					n.Equal(n.Post("queue/dlq/adopt/out", fmt.Sprintf(`{"from":%q,"limit":99,"reason":"r"}`, dlq)).Status, http.StatusServiceUnavailable)
				}
			})
		}
		operators.Wait()
		mend()
		n.adopt(dlq, 99)
		n.Eventually("all", func() bool { return n.Counts("out").Dead == 12 })
		for _, d := range n.dead() {
			n.Equal(d.Attempts, 1)
		}
	}
}

// theDeathOfALiveDeliveryIsHeldUntilThatEnds has one that dies in the broker while Reknock is about to send it again.
func theDeathOfALiveDeliveryIsHeldUntilThatEnds(t *testing.T, r deadLetterRig) {
	place, dlq := r.createWithDLQ(t)
	n := start(t, r, config(t, r, ""))
	pushes := fmt.Sprintf(`{"name":"out","push":{"connector":{"name":"c","to":%q}}}`, place)
	n.Set(pushes)
	n.Post("queue/pause/out", `{"reason":"r"}`).OK()
	id := n.send("1", `"id":"e"`)

	other := start(t, r, config(t, r, "")) // sends what a first attempt would have
	other.Set(pushes)
	other.await(other.send("1", `"id":"e"`), client.StateDelivered)
	r.reject(t, place, 1)

	for range 2 {
		n.Equal(n.adopt(dlq, 9), client.Adopted{Live: 1})
	}
	n.Post("queue/resume/out", `{"reason":"r"}`).OK()
	n.await(id, client.StateDead)
	n.Equal(strings.Join(n.Outcomes(id), " "), "delivered imported")
}
