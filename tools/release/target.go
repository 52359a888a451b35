package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reknock/reknock/internal/base/version"
)

const program = "./cmd/reknock"

type target struct{ system, arch string }

func (t target) name() string { return "reknock_" + version.Number + "_" + t.system + "_" + t.arch }

func (t target) executable() string {
	if t.system == "windows" {
		return "reknock.exe"
	}
	return "reknock"
}

// maker puts the program for a target at a path.
type maker func(t target, path string) error

func building(flags ...string) maker {
	return func(t target, path string) error {
		_, err := t.runGo(slices.Concat([]string{"build", "-ldflags=-s -w", "-o", path}, flags, []string{program})...)
		return err
	}
}

// pack writes the target's package for npm, and its archive, which holds one folder of the same name.
func (t target) pack(to string, makeProgram maker) error {
	stage, err := os.MkdirTemp("", "reknock-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	dir := filepath.Join(stage, t.name())
	if err := makeProgram(t, filepath.Join(dir, t.executable())); err != nil {
		return err
	}
	if err := errors.Join(copyManual(dir), t.writeNotices(filepath.Join(dir, "NOTICES")), t.packForNpm(to, dir)); err != nil {
		return err
	}
	if t.system == "windows" {
		return writeArchive(filepath.Join(to, t.name()+".zip"), os.DirFS(stage), writeZip)
	}
	return writeArchive(filepath.Join(to, t.name()+".tar.gz"), os.DirFS(stage), writeTarball)
}

func (t target) runGo(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.system, "GOARCH="+t.arch), os.Stderr
	output, err := cmd.Output()
	return string(output), err
}

func copyManual(to string) (err error) {
	for _, dir := range []string{"deploy", "docs", "monitoring"} {
		err = errors.Join(err, os.CopyFS(filepath.Join(to, dir), os.DirFS(dir)))
	}
	for _, file := range []string{"LICENSE", "README.md", "CHANGELOG.md", "CONTRIBUTING.md"} {
		err = errors.Join(err, copyFile(filepath.Join(to, file), file))
	}
	return err
}

func copyFile(to, from string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, data, 0o644))
}

var legal = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)([.-](md|txt|apache.*|mit|bsd.*))?$`)

// writeNotices gathers the licences of the modules and packages that are linked in, which ask to travel with the binary.
func (t target) writeNotices(path string) error {
	list, err := t.runGo("list", "-deps", "-f",
		`{{if .Standard}}Go {{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{println}}{{.ImportPath}} {{.Dir}}{{end}}`, program)
	if err != nil {
		return err
	}
	notices := []byte("Reknock contains the following software.\n")
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(list))) {
		if name, dir, found := strings.Cut(strings.TrimSpace(line), " "); found {
			text, err := legalTexts(dir)
			if err != nil {
				return err
			} else if text != "" {
				notices = fmt.Appendf(notices, "\n======== %s\n%s", name, text)
			}
		}
	}
	return os.WriteFile(path, notices, 0o644)
}

func legalTexts(dir string) (all string, _ error) {
	files, err := os.ReadDir(dir)
	for i := 0; i < len(files) && err == nil; i++ {
		if legal.MatchString(files[i].Name()) {
			var text []byte
			text, err = os.ReadFile(filepath.Join(dir, files[i].Name()))
			all += "\n" + string(text)
		}
	}
	return all, err
}
