package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reknock/reknock/internal/testkit/sandbox"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// TestMain puts this test binary on the PATH as reknock, and as a worker that can be killed.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"reknock": main, "sdk-worker": sdkWorker})
}

// TestScripts runs the command lines in testdata. Beyond testscript's own commands they have:
//
//	serve [FLAG...]        starts a server on the database $DB, and sets $REKNOCK_URL
//	halt                   stops it with SIGTERM, after which it must exit cleanly
//	certificate            writes cert.pem and key.pem, for 127.0.0.1
//	keep NAME PATTERN      sets a variable to what the pattern matches in the last stdout
//	incident               fills the DLQ of queue sms
//	follow PAGE            runs the commands of a page in docs, and compares what they print
//	exits CODE COMMAND...  is exec for a command that must end with that exit code
func TestScripts(t *testing.T) {
	t.Parallel()
	for _, kind := range storetest.Kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			kind.New(t) // so that it is this goroutine that skips
			testscript.Run(t, testscript.Params{
				Dir: "testdata",
				Setup: func(env *testscript.Env) error {
					env.Setenv("HOME", env.WorkDir)
					env.Setenv("XDG_CONFIG_HOME", filepath.Join(env.WorkDir, "config"))
					env.Setenv("GORACE", promptExit)
					env.Setenv("NOWHERE", sandbox.Nowhere(t))
					env.Setenv("DB", kind.New(t))
					env.Values[scriptKey{}] = &script{env: env}
					return nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"serve": serve, "halt": halt, "certificate": certificate, "keep": keep, "exits": exits,
					"incident": incident, "follow": follow,
				},
			})
		})
	}
}

type scriptKey struct{}

type script struct {
	env    *testscript.Env
	server *process
}

func serve(ts *testscript.TestScript, _ bool, flags []string) {
	s := ts.Value(scriptKey{}).(*script)
	cmd := exec.Command("reknock", append([]string{"serve", "--listen", "127.0.0.1:0", "--db", ts.Getenv("DB")}, flags...)...)
	cmd.Dir, cmd.Env = s.env.WorkDir, s.env.Vars
	server, err := listen(cmd)
	ts.Check(err)
	ts.Defer(server.kill)
	s.server = server
	ts.Setenv("REKNOCK_URL", server.url)
}

func halt(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Value(scriptKey{}).(*script).server.terminate())
}

func certificate(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(servertest.WriteCertificate(ts.MkAbs("cert.pem"), ts.MkAbs("key.pem")))
}

func keep(ts *testscript.TestScript, _ bool, args []string) {
	value := regexp.MustCompile(args[1]).FindString(ts.ReadFile("stdout"))
	if value == "" {
		ts.Fatalf("stdout has no %s", args[1])
	}
	ts.Setenv(args[0], value)
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("it ended with %v", err)
	}
}
