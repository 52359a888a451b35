// Command release builds the archives of a release, and their checksums. It runs in the root of the checkout.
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

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

func main() {
	log.SetFlags(0)
	to := flag.String("to", "dist", "the `folder` to write into")
	notices := flag.String("notices", "", "write only the licences of what is linked in, into this `file`")
	flag.Parse()
	var err error
	switch {
	case *notices != "":
		err = target{runtime.GOOS, runtime.GOARCH}.writeNotices(*notices)
	case flag.NArg() == 0:
		err = release(*to, allTargets, "-trimpath")
	default:
		err = release(*to, flag.Args(), "-trimpath")
	}
	if err != nil {
		log.Fatal("release: ", err)
	}
}

func release(to string, targets []string, buildFlags ...string) error {
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	for _, name := range targets {
		system, arch, ok := strings.Cut(name, "/")
		if !ok {
			return fmt.Errorf("%q is no target; give one such as %s", name, allTargets[0])
		}
		log.Println("building", name)
		if err := (target{system, arch}).pack(to, buildFlags); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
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
