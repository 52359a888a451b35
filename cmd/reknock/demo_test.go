package main

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestTheDemoEndsWithOneMessageForEachProvider(t *testing.T) {
	t.Parallel()
	out, err := command("demo").Output()
	const ending = "email 1 0 0 1 sms 5 3 1 1 chat 1 0 0 1 timeline 1 0 0 1"
	if err != nil || !strings.HasSuffix(strings.Join(strings.Fields(string(out)), " "), ending) {
		t.Errorf("%s\n(%v)", out, err)
	}
}

func TestTheDemoThatIsKeptHasTroubleToShowAndLeavesNothing(t *testing.T) {
	t.Parallel()
	check, dir, cmd := &servertest.Server{T: t}, t.TempDir(), command("demo", "--keep")
	cmd.Env = append(cmd.Env, "TMPDIR="+dir)
	stdout, err := cmd.StdoutPipe()
	check.Check(err)
	demo, err := launch(cmd)
	check.Check(err)
	t.Cleanup(demo.kill)
	demo.log = bufio.NewReader(stdout)
	line, err := demo.await("#token=")
	check.Check(err)
	site, _, _ := strings.Cut(strings.TrimSpace(line), "/sign-in")
	_, token, _ := strings.Cut(strings.TrimSpace(line), "#token=")

	browser := signedIn(t, site, token)
	for _, trouble := range []string{">throttled<", ">down<", "template_missing", "invalid_phone", "pickup:301:reminder"} {
		check.Eventually(trouble, func() bool {
			response, err := browser.Get(site)
			check.Check(err)
			defer response.Body.Close()
			overview, err := io.ReadAll(response.Body)
			return err == nil && strings.Contains(string(overview), trouble)
		})
	}
	check.Check(demo.terminate())
	left, err := os.ReadDir(dir)
	check.Check(err)
	check.Equal(len(left), 0)
}

// signedIn returns a client with a session of the console.
func signedIn(tb testing.TB, site, token string) *http.Client {
	tb.Helper()
	jar, _ := cookiejar.New(nil) // only an option can make it fail
	browser := &http.Client{Jar: jar}
	response, err := browser.PostForm(site+"/sign-in", url.Values{"token": {token}})
	if err != nil {
		tb.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.Request.URL.Path != "/" {
		tb.Fatal("signing in has led to", response.Status, response.Request.URL)
	}
	return browser
}
