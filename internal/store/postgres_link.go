package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"github.com/reknock/reknock/internal/pgurl"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/reknock/reknock/internal/wake"
)

const (
	pingRest      = time.Second
	pingTimeout   = 2 * time.Second
	reconnectRest = 250 * time.Millisecond
)

// link is a node's ear on a database that it shares. Its one connection hears the other
// nodes' notices, and tells whether the database is there at all. While it is not, calls
// fail at once, and do not each wait out a timeout.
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

// attend connects and listens until that fails. It reports whether it got as far as listening.
func (l *link) attend(ctx context.Context) (reached bool, err error) {
	config := l.db.config.ConnConfig.Config.Copy()
	config.OnNotification = l.hear
	pg, err := pgconn.ConnectConfig(pgurl.Connecting(ctx), config)
	if err != nil {
		return false, err
	}
	defer pg.Close(ctx)
	if err := l.listen(ctx, pg); err != nil {
		return false, err
	}
	l.markUp()
	l.surveyor.startOver()
	for {
		if err = within(ctx, pingRest, pg.WaitForNotification); pgconn.Timeout(err) && ctx.Err() == nil {
			err = within(ctx, pingTimeout, pg.Ping)
		}
		if err != nil {
			return true, err
		}
	}
}

// listen does not LISTEN through a pooler.
// That would leave a session listening for whichever client the pooler hands it to next.
func (l *link) listen(ctx context.Context, pg *pgconn.PgConn) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if direct, err := isDirect(ctx, pg); err != nil {
		return err
	} else if direct {
		return pg.Exec(ctx, `LISTEN `+noticeChannel).Close()
	}
	l.sayPolling.Do(func() {
		l.log.Info("PostgreSQL is behind a pooler, so news of other nodes comes by polling", "every", l.surveyor.rest.String())
	})
	return nil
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
		l.db.readerPool.Reset()
		l.db.writerPool.Reset()
		l.up, l.goDown = context.WithCancelCause(context.Background())
		l.log.Info("the database is back")
	}
}

func within(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return call(ctx)
}
