package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// stopSignals ask a command to end in good order.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) { // as under nohup
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// sameSignal is how close two signals are taken for one. Under the launcher of the npm
// package, which says so in this variable, Ctrl-C arrives from the terminal and again from each parent.
func sameSignal() time.Duration {
	if os.Getenv("REKNOCK_LAUNCHED") == "" {
		return 0
	}
	return 100 * time.Millisecond
}

// secondSignal returns a context that ends with the second stop signal. A third ends the process.
func secondSignal() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, stopSignals()...)
	go func() {
		defer cancel()
		defer signal.Stop(signals)
		var first time.Time
		for {
			select {
			case <-signals:
			case <-ctx.Done():
				return
			}
			if first.IsZero() {
				first = time.Now()
			} else if time.Since(first) >= sameSignal() {
				return
			}
		}
	}()
	return ctx, cancel
}

// untilClosed is for a command that has children to see to. When the reader of w
// goes away, as head does, it calls stop and discards the rest, where others would die.
func untilClosed(w io.Writer, stop func()) io.Writer {
	if isTerminal(w) {
		return w
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return closable{w, stop}
}

type closable struct {
	io.Writer
	stop func()
}

func (c closable) Write(p []byte) (int, error) {
	if _, err := c.Writer.Write(p); err != nil {
		c.stop()
	}
	return len(p), nil
}

// unlessInterrupted gives up on a read when ctx ends, since the read itself cannot be made to.
func unlessInterrupted[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
