package store

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store/postgres"
)

// noticeRest lets the news of a busy node gather into one notice.
const noticeRest = 5 * time.Millisecond

// cluster carries news between the nodes that share a PostgreSQL. It implements postgres.Cluster.
type cluster struct {
	db       *postgres.DB
	announce func(News)
	node     string // tells this node's notices from the others'
	surveyor *surveyor
	outgoing wake.Bell
	stop     func()

	ends        *ends
	lookForEnds wake.Bell

	mu                  sync.Mutex
	pending             News      // for the next notice
	flags               notice    // of the same
	askedAt, heardAskAt time.Time // for news of ends, by this node and by another
}

func joinCluster(db *postgres.DB, announce func(News), ends *ends, surveyRest time.Duration) *cluster {
	c := &cluster{db: db, announce: announce, node: rand.Text(), outgoing: wake.NewBell(), ends: ends, lookForEnds: wake.NewBell()}
	c.surveyor = &surveyor{db: db, announce: announce, after: c.lookForEnds.Ring, bell: wake.NewBell(), rest: surveyRest}
	ctx, cancel := context.WithCancel(context.Background())
	var work sync.WaitGroup
	c.stop = func() { cancel(); work.Wait() }
	db.Join(c)
	work.Go(func() { c.sendNotices(ctx) })
	work.Go(func() { c.surveyor.run(ctx) })
	work.Go(func() { c.findEnds(ctx) })
	return c
}

func (c *cluster) Connected() { c.surveyor.startOver() }

func (c *cluster) Disconnected() { c.announce(News{Outage: true}) }

// notice is news on its way to the other nodes. It is only a shortcut: their next
// survey finds the same, so one that is lost does no harm.
type notice struct {
	Node      string           `json:"node"`
	Schema    string           `json:"schema"`
	DueMS     map[string]int64 `json:"due_ms,omitzero"`
	Providers []string         `json:"providers,omitzero"`
	Survey    bool             `json:"survey,omitzero"` // there is more than this says
	// TellEnds asks to be told, for a while, that deliveries have ended. Ended does so, and does not say which.
	TellEnds bool `json:"tell_ends,omitzero"`
	Ended    bool `json:"ended,omitzero"`
}

// tell leaves out leases, deadlines, redrives and schedules. This node sees to those, and only if it dies must another.
func (c *cluster) tell(news News) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ended := len(news.Ended) > 0 && time.Since(c.heardAskAt) < endsAreTold
	if len(news.Due)+len(news.Queues)+len(news.Providers) == 0 && !ended {
		return
	}
	for queue, in := range news.Due {
		c.pending.addDue(queue, in)
	}
	for _, name := range news.Providers {
		c.pending.addProvider(name)
	}
	c.flags.Survey, c.flags.Ended = c.flags.Survey || len(news.Queues) > 0, c.flags.Ended || ended
	c.outgoing.Ring()
}

// sendNotices notifies after the commits and not inside them. A transaction that
// notifies holds a lock on the whole server through its flush, so they would flush one by one.
func (c *cluster) sendNotices(ctx context.Context) {
	for ; ctx.Err() == nil; wake.Rest(ctx, noticeRest) {
		select {
		case <-c.outgoing:
		case <-ctx.Done():
			return
		}
		_ = c.db.Notify(ctx, c.takeNotice())
	}
}

func (c *cluster) takeNotice() string {
	c.mu.Lock()
	news, n := c.pending, c.flags
	c.pending, c.flags = News{}, notice{}
	c.mu.Unlock()

	n.Node, n.Schema, n.DueMS, n.Providers = c.node, c.db.Schema(), map[string]int64{}, news.Providers
	for queue, in := range news.Due {
		n.DueMS[queue] = in.Milliseconds()
	}
	data, _ := json.Marshal(n) // names and numbers always encode
	if len(data) >= postgres.NoticeSize {
		n.DueMS, n.Providers, n.Survey = nil, nil, true
		data, _ = json.Marshal(n)
	}
	return string(data)
}

func (c *cluster) Notice(text string) {
	var n notice
	if json.Unmarshal([]byte(text), &n) != nil || n.Schema != c.db.Schema() || n.Node == c.node {
		return
	}
	news := News{Providers: n.Providers}
	for queue, millis := range n.DueMS {
		news.addDue(queue, time.Duration(millis)*time.Millisecond)
	}
	c.announce(news)
	c.hearOfEnds(n)
	if n.Survey {
		c.surveyor.bell.Ring()
	}
}
