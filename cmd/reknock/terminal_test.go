package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// terminal is a reader's shell, which keeps its folder, its variables and its jobs from one command to the next.
type terminal struct {
	cmd    *exec.Cmd
	input  io.Writer
	output *bufio.Reader
	// elsewhere says which commands are not for this terminal.
	elsewhere func(command string) bool
}

func openTerminal(dir string, env []string) (*terminal, error) {
	cmd := exec.Command("sh", "-c", "exec sh 2>&1")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, env, &syscall.SysProcAttr{Setpgid: true}
	input, _ := cmd.StdinPipe() // these fail only on a command that has started
	output, _ := cmd.StdoutPipe()
	t := &terminal{cmd: cmd, input: input, output: bufio.NewReader(output), elsewhere: func(string) bool { return false }}
	return t, cmd.Start()
}

func (t *terminal) kill() { _ = syscall.Kill(-t.cmd.Process.Pid, syscall.SIGKILL) }

// close ends its jobs too.
func (t *terminal) close() {
	t.kill()
	_ = t.cmd.Wait()
}

// run answers yes to whatever the command asks.
func (t *terminal) run(command string) (output string, _ error) {
	defer time.AfterFunc(patience, t.kill).Stop()
	fmt.Fprintf(t.input, "{ %s\n} <<EOF\ny\nEOF\nprintf '\\036%%s\\036' $?\n", command)
	output, err := t.output.ReadString('\036')
	if status, _ := t.output.ReadString('\036'); err != nil {
		err = fmt.Errorf("the shell has ended, or was killed after %s: %w", patience, err)
	} else if status != "0\036" {
		err = fmt.Errorf("exit code %s", status)
	}
	return strings.TrimSuffix(output, "\036"), err
}

var (
	// A file's block begins with a comment that names it.
	block = regexp.MustCompile("(?s)```(sh|console|js|yaml)\n((?:(?://|#) ([\\w-]+\\.\\w+)\n)?.*?)```")
	// varying is times, the lines of progress that a slow command prints, and the answer that a terminal would echo.
	varying = regexp.MustCompile(`(?m)\d{4}-\S+Z|\b(now|(\d+[dhms])+ ago)\b|^(\[[#+.]+\]|\d+/\d+  \d+ corrected).*$|\] y$|\] $`)
	// A reader would repeat these until the work has come that far.
	onlyLooks = regexp.MustCompile(`^(reknock (status|why|alert list|provider get|dlq groups)|cat )`)
)

// follow does what a page says. It saves its files, runs each line of its sh blocks,
// and runs the commands of its console blocks and compares what they print.
func (t *terminal) follow(page string) (err error) {
	for _, found := range block.FindAllStringSubmatch(page, -1) {
		switch kind, text, file := found[1], found[2], found[3]; {
		case file != "":
			err = t.save(file, text)
		case kind == "sh":
			err = t.each(strings.Split(strings.ReplaceAll(text, "\n", "\n…\x00"), "\x00"))
		case kind == "console":
			err = t.each(strings.Split(text[len("$ "):], "\n$ "))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *terminal) save(name, text string) error {
	dir, err := t.run("pwd")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(strings.TrimSpace(dir), name), []byte(text), 0o644)
}

// each takes steps that are a command and, below it, what that prints. There "…" stands for anything.
func (t *terminal) each(steps []string) error {
	gist := func(text string) string { return strings.Join(strings.Fields(varying.ReplaceAllString(text, "")), " ") }
	for _, step := range steps {
		command, shown, _ := strings.Cut(step, "\n")
		if command == "" || t.elsewhere(command) {
			continue
		}
		want := regexp.MustCompile("^" + regexp.MustCompile(" ?… ?").ReplaceAllString(regexp.QuoteMeta(gist(shown)), ".*") + "$")
		for end := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
			got, err := t.run(command)
			if err == nil && want.MatchString(gist(got)) {
				break
			} else if !onlyLooks.MatchString(command) || time.Now().After(end) {
				return fmt.Errorf("$ %s\n%s(%w)\nThe page has:\n%s", command, got, cmp.Or(err, errors.New("it prints something else")), shown)
			}
		}
	}
	return nil
}
