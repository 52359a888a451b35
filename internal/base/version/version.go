// Package version says which Reknock this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// Number is also that of the Node.js SDK.
const Number = "0.2.0"

// Full is the Number, and the commit if the build knows it.
func Full() string {
	settings := map[string]string{}
	build, _ := debug.ReadBuildInfo()
	for _, s := range cmp.Or(build, &debug.BuildInfo{}).Settings {
		settings[s.Key] = s.Value
	}
	switch commit := settings["vcs.revision"]; {
	case commit == "":
		return Number
	case settings["vcs.modified"] == "true":
		return Number + "+" + commit[:min(len(commit), 12)] + ".modified"
	default:
		return Number + "+" + commit[:min(len(commit), 12)]
	}
}
