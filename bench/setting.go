package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

func (b *bench) describeMachine() error {
	flush, err := flushTime()
	if err != nil {
		return err
	}
	model := runtime.GOARCH
	if fs, err := procfs.NewDefaultFS(); err == nil {
		if cores, _ := fs.CPUInfo(); len(cores) > 0 {
			model = cmp.Or(cores[0].ModelName, model)
		}
	}
	b.machine = fmt.Sprintf("%d cores (%s), where a flush takes %s ms", runtime.NumCPU(), model, number(flush))
	return nil
}

// flushTime is the median milliseconds for a page. A disk that takes none is in memory, or does not flush.
func flushTime() (float64, error) {
	file, err := os.CreateTemp("", "reknock-flush-")
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	times := make([]float64, 101)
	for i := range times {
		began := time.Now()
		_, err := file.WriteAt(make([]byte, 4096), 0)
		if err := cmp.Or(err, file.Sync()); err != nil {
			return 0, err
		}
		times[i] = time.Since(began).Seconds() * 1000
	}
	return median(times), nil
}

// setting says what the figures are of.
func (b *bench) setting(runs int) string {
	parts := []string{"Go " + versionIn(runtime.Version())}
	for _, name := range slices.Sorted(maps.Keys(b.versions)) {
		parts = append(parts, name+" "+b.versions[name])
	}
	return fmt.Sprintf("The median and range of %d, with `-window %s -size %d`, on %s.\nWith %s.\n",
		runs, b.window, b.size, b.machine, strings.Join(parts, ", "))
}

var version = regexp.MustCompile(`\d+(\.\d+)+`)

func versionIn(text string) string { return cmp.Or(version.FindString(text), "of an unknown version") }

func versionFrom(program string, args ...string) string {
	output, _ := exec.Command(program, args...).Output() // a program that cannot run fails its trial
	return versionIn(string(output))
}

func moduleVersion(path string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		if i := slices.IndexFunc(info.Deps, func(m *debug.Module) bool { return m.Path == path }); i >= 0 {
			return versionIn(info.Deps[i].Version)
		}
	}
	return versionIn("")
}
