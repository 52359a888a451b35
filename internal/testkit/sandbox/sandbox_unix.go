//go:build unix

package sandbox

import (
	"os"
	"os/exec"
	"syscall"
)

const canSandbox = true

const nobody = 65534

func (s *Sandbox) asNobody() bool { return s.user == NotRoot && os.Geteuid() == 0 }

func (s *Sandbox) handOver() error {
	if !s.asNobody() {
		return nil
	}
	return os.Chown(s.Dir, nobody, nobody)
}

// command runs in the folder, in a process group of its own.
func (s *Sandbox) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = s.Dir, &syscall.SysProcAttr{Setpgid: true}
	if s.asNobody() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}
