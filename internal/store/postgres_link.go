package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/reknock/reknock/internal/base/wake"
)

const (
	pingRest      = time.Second
	pingTimeout   = 2 * time.Second
	reconnectRest = 250 * time.Millisecond
)

// link is a node's ear on a database that it shares. Its one connection hears the other
// nodes' notices, and tells whether the database is there at all. While it is not, calls
// fail at once, and do not each wait out a timeout. A node that has too few connections
// to set one aside borrows one for each ping, and hears of the others by its surveys.
type link struct {
	db       *postgresDB
	log      *slog.Logger
	announce func(News)
	node     string // tells this node's notices from the others'

	surveyor   *surveyor
	outgoing   wake.Bell
	stop       func()
	sayPolling sync.Once

	mu      sync.Mutex
	up      context.Context // ends, with the cause, when the database goes away
	goDown  context.CancelCauseFunc
	pending News // for the next notice
}

func (db *postgresDB) startLink(ctx context.Context, o Options, announce func(News)) {
	l := &link{db: db, log: o.Log, announce: announce, node: rand.Text(), outgoing: wake.NewBell()}
	l.up, l.goDown = context.WithCancelCause(context.Background())
	l.surveyor = &surveyor{link: l, bell: wake.NewBell(), rest: cmp.Or(o.surveyRest, surveyRest)}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var work sync.WaitGroup
	l.stop = func() { cancel(); work.Wait() }
	db.link = l
	work.Go(func() { l.stayConnected(ctx) })
	work.Go(func() { l.sendNotices(ctx) })
	work.Go(func() { l.surveyor.run(ctx) })
}

// whileUp returns a ctx that also ends when the database goes away. l may be nil.
func (l *link) whileUp(ctx context.Context) (_ context.Context, release func()) {
	if l == nil {
		return ctx, func() {}
	}
	l.mu.Lock()
	up := l.up
	l.mu.Unlock()
	if up.Err() != nil {
		return up, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(up, func() { cancel(context.Cause(up)) })
	return ctx, func() { stop(); cancel(nil) }
}

func (l *link) stayConnected(ctx context.Context) {
	for {
		reached, err := l.attend(ctx)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			continue
		}
		l.db.pool.conns.Reset() // the idle ones are likely to be broken too, and the next try needs a new one
		// One connection that was closed says nothing yet about the database. The next try will.
		if reached && !pgconn.Timeout(err) {
			continue
		}
		// Nor does a ping that waited in a busy pooler, while other calls got through.
		if !pgconn.Timeout(err) || time.Since(*l.db.answered.Load()) > pingTimeout {
			l.markDown(err)
		}
		wake.Rest(ctx, reconnectRest)
	}
}

// attend takes a connection, and watches the database through it for as long as the pool can spare it.
// It reports whether the database answered.
func (l *link) attend(ctx context.Context) (reached bool, err error) {
	trip, cancel := context.WithTimeout(ctx, tripTimeout)
	defer cancel()
	pooled, err := l.db.pool.acquire(trip, writing)
	if err != nil {
		return false, err
	}
	if l.db.pool.canSpareOne() {
		defer l.db.pool.release(pooled, writing)
		return l.watch(ctx, pooled.Conn())
	}
	err = within(ctx, pingTimeout, pooled.Ping)
	l.db.pool.release(pooled, writing)
	if err != nil {
		return true, err
	}
	l.markUp()
	wake.Rest(ctx, pingRest)
	return true, nil
}

// watch closes the connection when it is done, so that no other call gets one that listens.
func (l *link) watch(ctx context.Context, conn *pgx.Conn) (reached bool, err error) {
	defer conn.Close(ctx)
	if err := l.listen(ctx, conn); err != nil {
		return conn.IsClosed(), err // it may have broken while it lay in the pool
	}
	l.markUp()
	l.surveyor.startOver()
	for err == nil && l.db.pool.canSpareOne() {
		err = within(ctx, pingRest, conn.PgConn().WaitForNotification)
		if pgconn.Timeout(err) && ctx.Err() == nil {
			err = within(ctx, pingTimeout, conn.Ping)
		}
	}
	return true, err
}

// listen does not LISTEN through a pooler.
// That would leave a session listening for whichever client the pooler hands it to next.
func (l *link) listen(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if sessionOf(conn).direct {
		conn.PgConn().CustomData()[listenerKey] = l
		return conn.PgConn().Exec(ctx, `LISTEN `+noticeChannel).Close()
	}
	l.sayPolling.Do(func() {
		l.log.Info("PostgreSQL is behind a pooler, so news of other nodes comes by polling", "every", l.surveyor.rest.String())
	})
	return conn.Ping(ctx)
}

func (l *link) markDown(cause error) {
	l.mu.Lock()
	wasUp := l.up.Err() == nil
	l.goDown(cause)
	l.mu.Unlock()
	if wasUp {
		l.log.Error("the database is away; requests fail until it is back", "error", cause)
		l.announce(News{Outage: true})
	}
}

func (l *link) markUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.up.Err() != nil {
		l.surveyor.startOver()
		l.up, l.goDown = context.WithCancelCause(context.Background())
		l.log.Info("the database is back")
	}
}

func within(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return call(ctx)
}
