// Package logs is for the lines that are written for every delivery.
package logs

import (
	"context"
	"log/slog"
	"time"
)

// Write is slog's LogAttrs without the search for its caller, which no line shows and which takes a third of the time.
func Write(ctx context.Context, log *slog.Logger, level slog.Level, message string, attrs ...slog.Attr) {
	if log.Enabled(ctx, level) {
		record := slog.NewRecord(time.Now(), level, message, 0)
		record.AddAttrs(attrs...)
		_ = log.Handler().Handle(ctx, record) // there is nowhere to report that the log fails
	}
}
