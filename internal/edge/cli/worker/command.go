package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
)

// kinds follows sysexits.h: EX_DATAERR, EX_UNAVAILABLE and EX_TEMPFAIL.
var kinds = map[int]client.Kind{65: client.Permanent, 69: client.Unavailable, 75: client.Throttled}

var errNoStart = errors.New("cannot start the command")

// execute runs the command for one lease, and kills it if ctx ends.
func (w *Worker) execute(ctx context.Context, lease client.Lease, stdout io.Writer) error {
	var complaint tail
	headers, _ := json.Marshal(lease.Headers, json.Deterministic(true)) // they came as JSON
	cmd := exec.CommandContext(ctx, w.Command[0], w.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(lease.Payload), stdout, io.MultiWriter(&complaint, w.Stderr)
	cmd.Env = append(os.Environ(),
		"REKNOCK_KEY="+lease.Key,
		"REKNOCK_EVENT_ID="+lease.EventID,
		"REKNOCK_DELIVERY_ID="+lease.DeliveryID,
		"REKNOCK_QUEUE="+lease.Queue,
		"REKNOCK_TOPIC="+lease.Topic,
		"REKNOCK_ENTITY="+lease.Entity,
		"REKNOCK_TENANT="+lease.Tenant,
		"REKNOCK_HEADERS="+string(headers),
		"REKNOCK_ATTEMPT="+strconv.Itoa(lease.Attempt),
		"REKNOCK_MAYBE_SENT="+strconv.FormatBool(lease.MaybeSent),
	)
	if !lease.Deadline.IsZero() {
		cmd.Env = append(cmd.Env, "REKNOCK_DEADLINE="+lease.Deadline.String())
	}
	if lease.Traceparent != "" {
		cmd.Env = append(cmd.Env, "TRACEPARENT="+lease.Traceparent, "TRACESTATE="+lease.Tracestate)
	}
	cmd.WaitDelay = time.Second // a child that the command left behind may hold its stderr open
	isolate(cmd)

	err := cmd.Run()
	state := cmd.ProcessState
	switch {
	case state != nil && state.Success():
		return nil
	case ctx.Err() != nil && (state == nil || !state.Exited()):
		return ctx.Err()
	case state == nil:
		return fmt.Errorf("%w: %w; if it is a script, check its #! line, and that its lines do not end in CRLF", errNoStart, err)
	}
	failure := &client.Failure{
		Kind:  kinds[state.ExitCode()],
		Class: "exit_" + strconv.Itoa(state.ExitCode()),
		Err:   errors.New(cmp.Or(strings.TrimSpace(string(complaint)), state.String())),
	}
	if !state.Exited() {
		failure.Class, failure.MaybeSent = "killed", true
	}
	return failure
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const keep = 2 << 10
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-keep, 0):]
	return len(p), nil
}
