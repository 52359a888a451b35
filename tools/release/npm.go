package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/reknock/reknock/internal/base/version"
)

// The server is on npm as one small package, which has a package for each platform among its optional dependencies.
// Each of those names its os and cpu, so that a package manager downloads only one. None runs a script when it is installed.
const (
	npmServer = "@reknock/server"
	npmSource = "sdk/server"
)

// npmNames has what Node.js calls otherwise than Go.
var npmNames = map[string]string{"windows": "win32", "amd64": "x64"}

func (t target) npmPlatform() (system, cpu string) {
	return cmp.Or(npmNames[t.system], t.system), cmp.Or(npmNames[t.arch], t.arch)
}

func (t target) npmName() string {
	system, cpu := t.npmPlatform()
	return npmServer + "-" + system + "-" + cpu
}

// packForNpm writes the target's package from the files of its archive.
func (t target) packForNpm(to, from string) error {
	system, cpu := t.npmPlatform()
	manifest := map[string]any{
		"name": t.npmName(), "description": "The Reknock server for " + system + " on " + cpu + ". " + npmServer + " runs it", "license": "Apache-2.0",
		"os": []string{system}, "cpu": []string{cpu},
		"preferUnplugged": true, // Yarn would otherwise leave the program inside a zip file
	}
	return writePackage(to, manifest, map[string]string{
		"bin/" + t.executable(): filepath.Join(from, t.executable()), "NOTICES": filepath.Join(from, "NOTICES"),
	})
}

// packLauncher names only the platforms that are packed along with it. npm would look for any other in its registry, and "npm ci" then fail.
func packLauncher(to string, targets []target) error {
	var manifest map[string]any
	text, err := os.ReadFile(filepath.Join(npmSource, "package.json"))
	if err := cmp.Or(err, json.Unmarshal(text, &manifest)); err != nil {
		return err
	}
	platforms := map[string]string{}
	for _, t := range targets {
		platforms[t.npmName()] = version.Number
	}
	manifest["optionalDependencies"] = platforms
	return writePackage(to, manifest, map[string]string{"bin.js": filepath.Join(npmSource, "bin.js"), "index.js": filepath.Join(npmSource, "index.js")})
}

// writePackage writes what npm pack would, under the same name. files has the source of each.
func writePackage(to string, manifest map[string]any, files map[string]string) error {
	stage, err := os.MkdirTemp("", "reknock-npm-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	manifest["version"], files["LICENSE"] = version.Number, "LICENSE"
	for name, source := range files {
		err = errors.Join(err, copyFile(filepath.Join(stage, "package", name), source))
	}
	text, textErr := json.MarshalIndent(manifest, "", "  ")
	if err := errors.Join(err, textErr, os.WriteFile(filepath.Join(stage, "package", "package.json"), text, 0o644)); err != nil {
		return err
	}
	name := strings.NewReplacer("@", "", "/", "-").Replace(manifest["name"].(string))
	return writeArchive(filepath.Join(to, name+"-"+version.Number+".tgz"), os.DirFS(stage), writeTarball)
}
