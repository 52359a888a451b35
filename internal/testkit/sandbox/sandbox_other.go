//go:build !unix

package sandbox

import (
	"errors"
	"os/exec"
)

const canSandbox = false

func (*Sandbox) handOver() error { return errors.ErrUnsupported }

func (*Sandbox) command(program string, args ...string) *exec.Cmd {
	return exec.Command(program, args...)
}
