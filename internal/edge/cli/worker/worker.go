// Package worker runs a command for each delivery of a queue.
package worker

import (
	"context"
	"errors"
	"io"

	"github.com/reknock/reknock/client"
)

// Worker is the settings of a run.
type Worker struct {
	client.WorkOptions
	Command        []string
	Stdout, Stderr io.Writer
}

// Run is client.Work, but it also stops on a server that was never there, which is
// a mistake and no outage, and on a command that does not start.
func (w *Worker) Run(ctx context.Context, c *client.Client, queue string) error {
	if err := c.Ready(ctx); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { w.Log.Info("stopping once the running commands finish; a second signal kills them") })()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := c.Work(ctx, queue, func(ctx context.Context, work *client.Work) error {
		err := w.execute(ctx, work.Lease)
		if errors.Is(err, errNoStart) {
			stop(err)
			return client.Postpone(0) // it is no fault of the delivery
		}
		return err
	}, w.WorkOptions)
	if cause := context.Cause(ctx); errors.Is(cause, errNoStart) {
		return cause
	}
	return err
}
