//go:build !unix

package storetest

import (
	"errors"
	"os/exec"
)

const canSandbox = false

func handOver(string) error { return errors.ErrUnsupported }

func unprivileged(_, program string, args ...string) *exec.Cmd { return exec.Command(program, args...) }
