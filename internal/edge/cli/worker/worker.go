// Package worker runs a command for each delivery of a queue.
package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
)

// Worker is the settings of a run.
type Worker struct {
	client.WorkOptions
	Command        []string
	Stdout, Stderr io.Writer
	Result         bool // the command's stdout is its result, and does not go to Stdout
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
		err := w.attempt(ctx, work)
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

func (w *Worker) attempt(ctx context.Context, work *client.Work) error {
	if !w.Result {
		return w.execute(ctx, work.Lease, w.Stdout)
	}
	var output head
	err := w.execute(ctx, work.Lease, &output)
	if result := bytes.TrimSpace(output); err == nil && len(output) > limit.Payload {
		work.SetResult(string(output)) // to be dropped for its size, since a part of it could pass for all
	} else if err == nil && len(result) > 0 {
		work.SetResult(json.RawMessage(result))
	}
	return err
}

// head keeps the start of what is written to it: a little more than a result may be.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), limit.Payload+1-len(*h))]...)
	return len(p), nil
}
