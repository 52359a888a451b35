package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/reknock/reknock/internal/base/version"
	"github.com/reknock/reknock/internal/testkit/manual"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheProgramRunsFromItsArchive(t *testing.T) {
	t.Chdir(manual.Path(t, "."))
	dir := t.TempDir()
	if err := release(dir, []target{here}, building()); err != nil { // without -trimpath, which would compile everything anew
		t.Fatal(err)
	}
	t.Chdir(dir)
	archive := must(filepath.Glob(here.name() + ".*"))[0]
	var want string
	for _, file := range must(filepath.Glob("reknock*")) {
		want += fmt.Sprintf("%x  %s\n", sha256.Sum256(must(os.ReadFile(file))), file)
	}
	if sums := string(must(os.ReadFile("SHA256SUMS"))); sums != want || strings.Count(sums, "\n") != 3 {
		t.Errorf("the checksums are %q", sums)
	}
	must(exec.Command("tar", "-xf", archive).Output())
	if said := must(exec.Command(filepath.Join(dir, here.name(), "reknock"), "version").Output()); !bytes.HasPrefix(said, []byte("reknock "+version.Number)) {
		t.Errorf("it says %q", said)
	}
	notices := string(must(os.ReadFile(filepath.Join(here.name(), "NOTICES"))))
	for _, module := range must(buildinfo.ReadFile(must(exec.LookPath(filepath.Join(dir, here.name(), "reknock"))))).Deps {
		if !strings.Contains(notices, "======== "+module.Path+"\n") {
			t.Errorf("the notices lack %s", module.Path)
		}
	}
	for file, text := range map[string]string{"NOTICES": "Jack Christensen", "LICENSE": "Apache", "deploy/reknock.service": "ExecStart", "docs/install.md": "systemd"} {
		if !strings.Contains(string(must(os.ReadFile(filepath.Join(here.name(), file)))), text) {
			t.Errorf("%s lacks %q", file, text)
		}
	}
}

func TestAZipHoldsItsFiles(t *testing.T) {
	var archive bytes.Buffer
	must(0, writeZip(&archive, fstest.MapFS{"r/reknock.exe": {Data: []byte("MZ")}, "r/docs/a.md": {}}))
	files := must(zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len())))
	if got := must(fs.ReadFile(files, "r/reknock.exe")); string(got) != "MZ" || len(files.File) != 2 {
		t.Errorf("it has %d files, and the program is %q", len(files.File), got)
	}
}

func TestTheNodeSDKHasTheSameVersion(t *testing.T) {
	if !strings.Contains(manual.Read(t, "sdk/node/package.json"), `"version": "`+version.Number+`"`) {
		t.Error("sdk/node/package.json is not at", version.Number)
	}
}
