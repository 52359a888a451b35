package postgres

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store/dialect"
)

const (
	pingRest      = time.Second
	pingTimeout   = 2 * time.Second
	reconnectRest = 250 * time.Millisecond
)

// Cluster is what a node hears of the database and of the other nodes. None of its methods may block.
type Cluster interface {
	// Notice is given what any node of the database, in any schema, has passed to Notify.
	Notice(text string)
	// Connected says that notices may have been missed, and that the database may be another than before.
	Connected()
	Disconnected()
}

// link is the one connection that receives the other nodes' notices, and that tells whether the database is there at
// all. While it is not, calls fail at once, and do not each wait out a timeout. A node that has too few connections
// to set one aside borrows one for each ping, and gets no notices.
type link struct {
	db      *DB
	log     *slog.Logger
	cluster Cluster

	stop       func()
	sayPolling sync.Once

	mu     sync.Mutex
	up     context.Context // ends, with the cause, when the database goes away
	goDown context.CancelCauseFunc
}

// Join makes this node one of several. It must come before any other call.
func (db *DB) Join(cluster Cluster) {
	l := &link{db: db, log: db.log, cluster: cluster}
	l.up, l.goDown = context.WithCancelCause(context.Background())
	ctx, cancel := context.WithCancel(context.Background())
	var work sync.WaitGroup
	l.stop = func() { cancel(); work.Wait() }
	db.link = l
	work.Go(func() { l.stayConnected(ctx) })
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
	pooled, err := l.db.pool.acquire(trip, dialect.Writing)
	if err != nil {
		return false, err
	}
	if l.db.pool.canSpareOne() {
		defer l.db.pool.release(pooled, dialect.Writing)
		return l.watch(ctx, pooled.Conn())
	}
	err = within(ctx, pingTimeout, pooled.Ping)
	l.db.pool.release(pooled, dialect.Writing)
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
	l.cluster.Connected()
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
		l.log.Info("PostgreSQL is behind a pooler, so news of other nodes comes by polling")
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
		l.cluster.Disconnected()
	}
}

func (l *link) markUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.up.Err() != nil {
		l.cluster.Connected()
		l.up, l.goDown = context.WithCancelCause(context.Background())
		l.log.Info("the database is back")
	}
}

func within(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return call(ctx)
}
