package worker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
)

// kinds follows sysexits.h: EX_DATAERR, EX_UNAVAILABLE and EX_TEMPFAIL.
var kinds = map[int]client.Kind{65: client.Permanent, 69: client.Unavailable, 75: client.Throttled}

// execute runs the command for one lease, and kills it if ctx ends. A command that does
// not start is no fault of the delivery, which is released.
func (w *Worker) execute(ctx context.Context, lease client.Lease) (client.Settlement, error) {
	var complaint tail
	cmd := exec.CommandContext(ctx, w.Command[0], w.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(lease.Payload), w.Stdout, io.MultiWriter(&complaint, w.Stderr)
	cmd.Env = append(os.Environ(),
		"REKNOCK_KEY="+lease.Key,
		"REKNOCK_EVENT_ID="+lease.EventID,
		"REKNOCK_DELIVERY_ID="+lease.DeliveryID,
		"REKNOCK_QUEUE="+lease.Queue,
		"REKNOCK_TOPIC="+lease.Topic,
		"REKNOCK_ENTITY="+lease.Entity,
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
	if state == nil {
		return client.Release{Receipt: lease.Receipt},
			fmt.Errorf("cannot start the command: %w; if it is a script, check its #! line, and that its lines do not end in CRLF", err)
	}
	if state.Success() {
		return client.Ack{Receipt: lease.Receipt}, nil
	}
	nack := client.Nack{
		Receipt: lease.Receipt,
		Kind:    cmp.Or(kinds[state.ExitCode()], client.Transient),
		Class:   "exit_" + strconv.Itoa(state.ExitCode()),
		Error:   cmp.Or(strings.TrimSpace(string(complaint)), state.String()),
	}
	if !state.Exited() {
		nack.Class, nack.MaybeSent = "killed", true
	}
	return nack, nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const keep = 2 << 10
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-keep, 0):]
	return len(p), nil
}
