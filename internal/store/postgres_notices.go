package store

import (
	"context"
	"errors"
	"time"

	"github.com/reknock/reknock/internal/base/wake"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	noticeChannel = "reknock"
	noticeSize    = 8000 // NOTIFY takes less than this
	// noticeRest lets the news of a busy node gather into one notice.
	noticeRest = 5 * time.Millisecond
)

// notice is news on its way to the other nodes. It is only a shortcut: their next
// survey finds the same, so one that is lost does no harm.
type notice struct {
	Node      string           `json:"node"`
	Schema    string           `json:"schema"`
	DueMS     map[string]int64 `json:"due_ms,omitzero"`
	Providers []string         `json:"providers,omitzero"`
	Survey    bool             `json:"survey,omitzero"` // there is more than this says
}

// tell leaves out leases, deadlines, redrives and schedules. This node sees to those, and only if it dies must another.
func (l *link) tell(news News) {
	if len(news.Due)+len(news.Queues)+len(news.Providers) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for queue, in := range news.Due {
		l.pending.addDue(queue, in)
	}
	for _, name := range news.Providers {
		l.pending.addProvider(name)
	}
	l.pending.Queues = append(l.pending.Queues, news.Queues...)
	l.outgoing.Ring()
}

// sendNotices notifies after the commits and not inside them. A transaction that
// notifies holds a lock on the whole server through its flush, so they would flush one by one.
func (l *link) sendNotices(ctx context.Context) {
	for ; ctx.Err() == nil; wake.Rest(ctx, noticeRest) {
		select {
		case <-l.outgoing:
		case <-ctx.Done():
			return
		}
		_ = l.notify(ctx, l.takeNotice())
	}
}

// notify uses a transaction, since a pooler may part a statement from its preparation outside one.
func (l *link) notify(ctx context.Context, text string) error {
	c, err := l.db.open(ctx, writing, `BEGIN;`)
	if err != nil {
		return err
	}
	defer c.rollback()
	return errors.Join(c.exec(`SELECT pg_notify($1, $2)`, noticeChannel, text), c.commit())
}

func (l *link) takeNotice() string {
	l.mu.Lock()
	news := l.pending
	l.pending = News{}
	l.mu.Unlock()

	n := notice{Node: l.node, Schema: l.db.schema, DueMS: map[string]int64{}, Providers: news.Providers, Survey: len(news.Queues) > 0}
	for queue, in := range news.Due {
		n.DueMS[queue] = in.Milliseconds()
	}
	data, _ := json.Marshal(n) // names and numbers always encode
	if len(data) >= noticeSize {
		n.DueMS, n.Providers, n.Survey = nil, nil, true
		data, _ = json.Marshal(n)
	}
	return string(data)
}

// listenerKey names the link in the data of the connection on which it listens.
const listenerKey = "listener"

func passToListener(pg *pgconn.PgConn, heard *pgconn.Notification) {
	if l, listens := pg.CustomData()[listenerKey].(*link); listens {
		l.hear(heard)
	}
}

func (l *link) hear(heard *pgconn.Notification) {
	var n notice
	if json.Unmarshal([]byte(heard.Payload), &n) != nil || n.Schema != l.db.schema || n.Node == l.node {
		return
	}
	news := News{Providers: n.Providers}
	for queue, millis := range n.DueMS {
		news.addDue(queue, time.Duration(millis)*time.Millisecond)
	}
	l.announce(news)
	if n.Survey {
		l.surveyor.bell.Ring()
	}
}
