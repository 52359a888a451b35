package client

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
)

const framesSent = 5

var ownPackage = reflect.TypeFor[Work]().PkgPath() + "."

// topOfStack describes the innermost calls that are not the runtime's or this package's.
// While a panic is being recovered from, those are the ones that have led to it.
func topOfStack() string {
	var calls [32]uintptr
	frames := runtime.CallersFrames(calls[:runtime.Callers(2, calls[:])])
	var lines []string
	for more := true; more && len(lines) < framesSent; {
		var f runtime.Frame
		f, more = frames.Next()
		if !strings.HasPrefix(f.Function, ownPackage) && !strings.HasPrefix(f.Function, "runtime.") && !strings.HasPrefix(f.Function, "internal/") {
			lines = append(lines, fmt.Sprintf("at %s (%s:%d)", f.Function, f.File, f.Line))
		}
	}
	return strings.Join(lines, "\n")
}
