package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/testkit/manual"
	"github.com/reknock/reknock/internal/testkit/sandbox"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// newcomer opens a terminal in the checkout, for someone who has installed nothing and has an empty home.
func newcomer(t *testing.T, home, address string) *terminal {
	t.Helper()
	check := &servertest.Server{T: t}
	settings, err := exec.Command("go", "env", "GOENV", "GOCACHE", "GOMODCACHE").Output()
	check.Check(err)
	paths := strings.Split(string(settings), "\n")
	env := append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "REKNOCK_") }),
		"GOENV="+paths[0], "GOCACHE="+paths[1], "GOMODCACHE="+paths[2], "GOTELEMETRY=off",
		"XDG_CONFIG_HOME="+home, "TMPDIR="+home, "GOBIN="+home, "PATH="+home+":"+os.Getenv("PATH"), "npm_config_prefer_offline=true", "npm_config_audit=false",
		"REKNOCK_LISTEN="+address, "REKNOCK_URL=http://"+address, "REKNOCK_DB="+filepath.Join(home, "reknock.db"),
		"REKNOCK_TOKEN_FILE="+filepath.Join(home, "token"))
	term, err := openTerminal(manual.Path(t, "."), env)
	check.Check(err)
	t.Cleanup(term.close)
	return term
}

func TestTheCommandsOfTheReadmeRun(t *testing.T) {
	t.Parallel()
	home, address := t.TempDir(), sandbox.Nowhere(t)
	term := newcomer(t, home, address)
	term.elsewhere = func(command string) bool {
		staysUp := strings.Contains(command, "stays up")
		if staysUp {
			own := newcomer(t, home, address)
			defer time.AfterFunc(patience, own.kill).Stop()
			fmt.Fprintln(own.input, command+"\nexit")
			if _, err := (&process{cmd: own.cmd, log: own.output}).await("http://"); err != nil {
				t.Fatal(err)
			} else if strings.Contains(command, "demo") {
				own.kill()
			}
		}
		return staysUp || strings.HasPrefix(command, "make test") // which this is a part of
	}
	if err := term.follow(manual.Read(t, "README.md") + "```console\n$ reknock status\n… email 0 0 0 0 1 … sms 0 0 0 0 1 …\n```"); err != nil {
		t.Fatal(err)
	}
}

func TestGettingStartedWorksAsItIsWritten(t *testing.T) {
	t.Parallel()
	home, address := t.TempDir(), sandbox.Nowhere(t)
	_, port, _ := strings.Cut(sandbox.Nowhere(t), ":")
	page := strings.NewReplacer("127.0.0.1:7411", address, "7412", port, "~/", home+"/").Replace(manual.Read(t, "docs/getting-started.md"))
	if err := newcomer(t, home, address).follow(page); err != nil {
		t.Fatal(err)
	}
}

var (
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
)

func TestEachLinkLeadsSomewhereAndTheReadmeToEachPage(t *testing.T) {
	root, linked := os.DirFS(manual.Path(t, ".")), map[string]bool{}
	var pages []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*.md", "sdk/node/*.md"} {
		found, _ := fs.Glob(root, pattern)
		pages = append(pages, found...)
	}
	for _, page := range pages {
		for _, found := range link.FindAllStringSubmatch(block.ReplaceAllString(manual.Read(t, page), ""), -1) {
			target := page
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if _, err := fs.Stat(root, target); err != nil || found[2] != "" && !slices.Contains(anchorsOf(manual.Read(t, target)), found[2]) {
				t.Errorf("%s has a broken link: %s", page, found[0])
			}
			linked[target] = linked[target] || page == "README.md"
		}
	}
	for _, page := range pages {
		if strings.HasPrefix(page, "docs/") && !linked[page] {
			t.Errorf("the README lacks %s", page)
		}
	}
}

func anchorsOf(page string) (anchors []string) {
	for _, found := range heading.FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return anchors
}
