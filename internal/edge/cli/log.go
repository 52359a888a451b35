package cli

import (
	"io"
	"log/slog"
	"sync"
	"time"
)

func newLogger(w io.Writer, asJSON bool, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if asJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// Lines gather for so long, or to so many bytes. A process that is killed loses those.
const (
	logLag   = 5 * time.Millisecond
	logBytes = 64 << 10
)

// logBuffer writes a line at once if the log has been quiet, and those that follow close behind it together.
// A busy server writes two for each delivery, and a system call for each would take a twentieth of its time.
type logBuffer struct {
	out io.Writer

	mu        sync.Mutex
	lines     []byte
	gathering bool
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lines = append(b.lines, line...)
	if !b.gathering || len(b.lines) >= logBytes {
		b.send()
	}
	if !b.gathering {
		b.gathering = true
		time.AfterFunc(logLag, b.flush)
	}
	return len(line), nil
}

func (b *logBuffer) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.gathering = false
	b.send()
}

func (b *logBuffer) send() {
	if len(b.lines) > 0 {
		_, _ = b.out.Write(b.lines) // there is nowhere to report that the log fails
		b.lines = b.lines[:0]
	}
}
