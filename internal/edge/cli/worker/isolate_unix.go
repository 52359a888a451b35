//go:build unix

package worker

import (
	"os/exec"
	"syscall"
)

// isolate gives the command a process group of its own. A Ctrl-C then reaches only
// the worker, which lets it finish; and killing it also kills what it started.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
