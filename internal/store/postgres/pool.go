package postgres

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/reknock/reknock/internal/base/pgurl"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store/dialect"
)

const (
	// growRest is how long a pool that had to shrink waits before it tries one more connection.
	growRest = 2 * time.Second
	// refusalRest is the wait between the tries of a node that has no connection at all.
	refusalRest = 200 * time.Millisecond
	// longestIdle gives connections back, for nodes that share a limit with this one.
	longestIdle = time.Minute
)

// pool has all of a node's connections, so that none lies idle while a call lacks one. If the database allows fewer
// than the URL does, the pool shrinks and calls wait their turn. It leaves one free, for another node or a backup.
type pool struct {
	conns *pgxpool.Pool
	most  int
	log   *slog.Logger
	// A long read needs a place in both, so that slow lists keep neither a write nor a brief read from its connection.
	all, readers semaphore

	mu        sync.Mutex
	size      int
	resized   time.Time
	sayShrunk sync.Once
}

func newPool(ctx context.Context, config *pgxpool.Config, log *slog.Logger) (p *pool, err error) {
	config = config.Copy()
	config.MinConns, config.MinIdleConns, config.MaxConnIdleTime = 0, 0, min(config.MaxConnIdleTime, longestIdle)
	config.PingTimeout = pingTimeout
	p = &pool{most: int(config.MaxConns), log: log}
	p.resize(p.most)
	p.conns, err = pgxpool.NewWithConfig(ctx, config)
	return p, err
}

// acquire waits for a connection until ctx ends. If the database's limit is the reason for that, the error says so.
func (p *pool) acquire(ctx context.Context, a dialect.Access) (conn *pgxpool.Conn, err error) {
	p.grow()
	if a != dialect.Reading {
		return p.take(ctx)
	}
	if err := p.readers.acquire(ctx); err != nil {
		return nil, err
	}
	if conn, err = p.take(ctx); err != nil {
		p.readers.release()
	}
	return conn, err
}

func (p *pool) take(ctx context.Context) (*pgxpool.Conn, error) {
	var refusal error
	for p.all.acquire(ctx) == nil {
		conn, err := p.conns.Acquire(pgurl.Connecting(ctx))
		if err == nil {
			return conn, nil
		}
		if pgurl.IsAtLimit(err) {
			refusal = err
			p.backOff(ctx)
		}
		p.all.release()
		if !pgurl.IsAtLimit(err) && ctx.Err() == nil {
			return nil, err
		}
	}
	return nil, cmp.Or(refusal, ctx.Err())
}

// backOff follows a refusal. With a connection of its own the node can go on at once, by waiting for that one.
func (p *pool) backOff(ctx context.Context) {
	p.mu.Lock()
	open := p.open()
	p.resize(min(p.size, open-1))
	p.mu.Unlock()
	if open == 0 {
		wake.Rest(ctx, refusalRest)
	}
}

// release closes the connection if the pool has too many.
func (p *pool) release(conn *pgxpool.Conn, a dialect.Access) {
	p.mu.Lock()
	surplus := conn.Conn().IsClosed() || p.open() > p.size
	if surplus {
		defer hangUp(conn.Hijack()) // Release would keep its place in the pool while it says goodbye to a dead host
	} else {
		conn.Release()
	}
	p.mu.Unlock()
	p.all.release()
	if a == dialect.Reading {
		p.readers.release()
	}
}

func hangUp(conn *pgx.Conn) { _ = within(context.Background(), pingTimeout, conn.Close) }

// canSpareOne reports whether the link may keep a connection, which must leave one for reads and one for writes.
func (p *pool) canSpareOne() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.size >= 3
}

func (p *pool) grow() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.size < p.most && time.Since(p.resized) >= growRest {
		p.resize(p.size + 1)
	}
}

// selectFree gives how many more connections the limits of the role and the database allow, or no row if neither has one.
const selectFree = `
	SELECT min(most - used) FROM (
		SELECT rolconnlimit, (SELECT count(*) FROM pg_stat_activity WHERE usesysid = r.oid AND backend_type = 'client backend')
			FROM pg_roles r WHERE rolname = session_user
		UNION ALL
		SELECT datconnlimit, (SELECT count(*) FROM pg_stat_activity WHERE datid = d.oid AND usesysid IS NOT NULL)
			FROM pg_database d WHERE datname = current_database()
	) AS limits (most, used)
	WHERE most >= 0 AND current_setting('is_superuser') = 'off' HAVING count(*) > 0`

// fitLimits sizes the pool by the limits that can be looked up. A node that has just the last connection is
// refused none, and would not learn otherwise that it keeps others out. Behind a pooler they are the pooler's limits.
func (p *pool) fitLimits(c *transaction) error {
	if !c.session().direct {
		return nil
	}
	var free int
	limited, err := dialect.One(c, selectFree, nil, &free)
	if limited && err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.resize(p.open() + free - 1)
	}
	return err
}

// open does not count the connections that are being made, which may yet be refused.
func (p *pool) open() int {
	stat := p.conns.Stat()
	return int(stat.AcquiredConns() + stat.IdleConns())
}

// resize needs mu.
func (p *pool) resize(size int) {
	p.size, p.resized = min(max(size, 1), p.most), time.Now()
	p.all.resize(p.size)
	p.readers.resize(max((p.size-1)/2, 1)) // half of those that the link leaves
	if p.size < p.most {
		p.sayShrunk.Do(func() {
			p.log.Warn("the database allows fewer connections than the pool would open, so calls take turns; "+
				"raise its limit, or set pool_max_conns in the URL", "pool_max_conns", p.most)
		})
	}
}
