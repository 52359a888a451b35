package connector

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/rules/delivery"
)

const (
	// callTime bounds a dial, a ping, and any other call that is no push.
	callTime = 10 * time.Second
	// pingGap is the longest between two pings. A failed push brings the next one forward.
	pingGap = 30 * time.Second
	// lastWord is how long a call whose context has ended has to say how far it got.
	lastWord = 100 * time.Millisecond
)

// link keeps the connection of one connector, and knows its health.
type link struct {
	Connector
	*health
	doubt    wake.Bell
	outcomes *outcomes

	dials  singleflight.Group
	mu     sync.Mutex
	conn   Conn
	closed bool
}

func newLink(c Connector, log *slog.Logger) *link {
	return &link{Connector: c, health: newHealth("connector", c.Name, c.Secrets(), log), doubt: wake.NewBell(), outcomes: newOutcomes()}
}

// connection dials if it has to. All who ask meanwhile share that dial.
func (l *link) connection(ctx context.Context) (Conn, error) {
	if conn := l.current(); conn != nil {
		return conn, nil
	}
	select {
	case dialled := <-l.dials.DoChan("", l.dial):
		conn, _ := dialled.Val.(Conn)
		return conn, dialled.Err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (l *link) current() Conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil || l.conn.Broken() {
		return nil
	}
	return l.conn
}

func (l *link) dial() (any, error) {
	if conn := l.current(); conn != nil {
		return conn, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), callTime)
	defer cancel()
	conn, err := l.Dial(ctx)
	if err != nil {
		return nil, err
	}
	l.replace(conn)
	return conn, nil
}

// replace closes the connection that there was, and after close the new one too.
func (l *link) replace(conn Conn) {
	l.mu.Lock()
	old := conn
	if !l.closed || conn == nil {
		old, l.conn = l.conn, conn
	}
	l.mu.Unlock()
	if old != nil {
		old.Close()
	}
}

func (l *link) close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.replace(nil)
}

// call returns soon after ctx ends, whatever the library does.
func (l *link) call(ctx context.Context, f func(Conn) error) error {
	conn, err := l.connection(ctx)
	if err != nil {
		return err
	}
	returned := make(chan error, 1)
	go func() { returned <- f(conn) }()
	select {
	case err := <-returned:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-returned:
		return err
	case <-time.After(lastWord):
		return MaybeSent(context.Cause(ctx))
	}
}

// send gives up at the push's timeout, or at its longer Patience if the driver has called Outgoing.Patience by then.
func (l *link) send(ctx context.Context, push dispatch.Push) *delivery.Failure {
	m := outgoing(push, l.Connector)
	patient, cancel := context.WithTimeout(ctx, push.Patience)
	defer cancel()
	patient, cutShort := context.WithCancelCause(patient)
	prompt, cancel := context.WithTimeout(patient, push.Target.Timeout().Std())
	defer cancel()
	spare := context.AfterFunc(prompt, func() { cutShort(prompt.Err()) })
	m.Patience = func(holdUp *Fault) context.Context {
		spare()
		if holdUp != nil {
			l.suspect(holdUp)
		}
		return patient
	}
	defer l.watchSlow(patient).Stop()
	return l.conclude(m, l.call(patient, func(conn Conn) error { return conn.Send(prompt, m) }))
}

// watchSlow counts a push against the connector for as long as it is overdue.
func (l *link) watchSlow(ctx context.Context) *time.Timer {
	return time.AfterFunc(slowTime, func() {
		for ; ctx.Err() == nil; wake.Rest(ctx, slowTime) {
			l.suspect(Refusal(delivery.Unavailable, "timeout", "one has had no answer for over a minute"))
		}
	})
}

func (l *link) conclude(m Outgoing, err error) *delivery.Failure {
	if err == nil {
		l.outcomes.succeeded(m)
		l.record(nil)
		return nil
	}
	fault := l.outcomes.blame(m, *faultOf(err))
	switch fault.Kind {
	case delivery.Unavailable:
		l.suspect(fault)
	case delivery.Throttled: // with no ping, which would only add to the rate
		l.outcomes.failed(fault)
	default:
	}
	f := fault.Failure
	f.Error, f.Reply = l.hide(f.Error), l.hide(f.Reply)
	return &f
}

func (l *link) suspect(f *Fault) {
	l.outcomes.failed(f)
	l.doubt.Ring()
}

// watch pings until ctx ends, once a second at most.
func (l *link) watch(ctx context.Context) {
	for pause := time.Duration(0); ; {
		err := l.ping(ctx)
		if ctx.Err() != nil {
			return
		}
		if err == nil && pause > 0 {
			l.outcomes.forget()
		}
		l.record(cmp.Or(err, l.outcomes.trouble()))
		pause = nextPause(pause, err)
		if err == nil {
			select {
			case <-l.doubt:
			case <-time.After(pingGap):
			case <-ctx.Done():
			}
		}
		wake.Rest(ctx, max(pause, wake.RetryInterval))
	}
}

// ping hangs up on a connection that does not answer, unless it is the server that is stopping: pushes may still be using it then.
func (l *link) ping(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	var pinged atomic.Bool
	err := l.call(bounded, func(conn Conn) error {
		pinged.Store(true)
		return conn.Ping(bounded)
	})
	if err != nil && pinged.Load() && !Answered(err) && ctx.Err() == nil {
		l.replace(nil)
	}
	return err
}
