package worker

import (
	"bytes"
	"cmp"
	"context"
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

// execute runs the command for one lease, and kills it if ctx ends.
func (w *Worker) execute(ctx context.Context, lease client.Lease) client.Settlement {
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
	cmd.WaitDelay = time.Second // a child that the command left behind may hold its stderr open
	isolate(cmd)

	err := cmd.Run()
	state := cmd.ProcessState
	if state == nil {
		return client.Nack{Receipt: lease.Receipt, Kind: client.Unavailable, Class: "cannot_start", Error: err.Error()}
	}
	if state.Success() {
		return client.Ack{Receipt: lease.Receipt}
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
	return nack
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const keep = 2 << 10
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-keep, 0):]
	return len(p), nil
}
