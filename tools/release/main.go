// Command release builds the archives of a release, the server's packages for npm, and their checksums. It runs in the root of the checkout.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/reknock/reknock/internal/base/version"
)

var (
	allTargets = []target{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"}, {"windows", "arm64"}}
	here       = target{runtime.GOOS, runtime.GOARCH}
)

func main() {
	log.SetFlags(0)
	to := flag.String("to", "dist", "the `folder` to write into")
	notices := flag.String("notices", "", "write only the licences of what is linked in, into this `file`")
	built := flag.String("built", "", "pack only this `program`, which was built for this machine")
	flag.Parse()
	targets, err := parseTargets(flag.Args())
	switch {
	case err != nil:
	case *notices != "":
		err = here.writeNotices(*notices)
	case *built != "":
		err = release(*to, []target{here}, func(_ target, path string) error { return copyFile(path, *built) })
	default:
		err = release(*to, targets, building("-trimpath"))
	}
	if err != nil {
		log.Fatal("release: ", err)
	}
}

func parseTargets(names []string) (targets []target, _ error) {
	if len(names) == 0 {
		return allTargets, nil
	}
	for _, name := range names {
		system, arch, ok := strings.Cut(name, "/")
		if !ok {
			return nil, fmt.Errorf("%q is no target; give one such as linux/amd64", name)
		}
		targets = append(targets, target{system, arch})
	}
	return targets, nil
}

func release(to string, targets []target, makeProgram maker) error {
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	for _, t := range targets {
		log.Println("packing", t.name())
		if err := t.pack(to, makeProgram); err != nil {
			return fmt.Errorf("%s: %w", t.name(), err)
		}
	}
	if err := packLauncher(to, targets); err != nil {
		return err
	}
	return writeChecksums(to)
}

// writeChecksums covers all of this version that is in the folder, and so the Node.js SDK too. The format is that of sha256sum.
func writeChecksums(dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, file := range files {
		if !strings.Contains(file.Name(), version.Number) || file.IsDir() {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), file.Name())
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums, 0o644)
}
