//go:build !race

package console_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/reknock/reknock/internal/testkit/sandbox"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// tab is Chromium in front of a server that runs in real time. An exception, or a breach of the content policy, fails its test.
type tab struct {
	*servertest.Server
	ctx context.Context
	url string
}

func newTab(t *testing.T) *tab {
	t.Helper()
	t.Parallel()
	return tabOn(servertest.Node(t, storetest.SQLite.New(t)))
}

// tabOn starts a browser of its own, and so has a session of its own.
func tabOn(s *servertest.Server) *tab {
	t := s.T
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(sandbox.Chromium.OrSkip(t)), chromedp.DisableGPU, chromedp.WindowSize(1440, 900), chromedp.StartTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))

	ctx, giveUp := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b, watched := &tab{s, ctx, s.OnLoopback()}, make(chan struct{})
	messages := chromedp.Console(ctx)
	go func() {
		defer close(watched)
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Source == "security") {
				t.Error(m)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); quit(); giveUp(); <-watched })
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.Check(chromedp.Do(b.ctx, steps...))
}

func (b *tab) open(address string) {
	b.Helper()
	b.do(chromedp.Navigate(b.url + address))
}

func (b *tab) signIn(token string) {
	b.Helper()
	b.open("/sign-in")
	b.fill("Token", token+kb.Enter)
	b.await("Sign out")
}

func eval[T any](b *tab, script string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	b.Check(err)
	return value
}

// until waits for a script to be true of a page that has loaded. It may throw in the meantime, as one page gives way to the next.
func (b *tab) until(script string) {
	b.Helper()
	b.Eventually(script, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === 'complete' && Boolean(`+script+`)`))
		return holds
	})
}

func (b *tab) await(texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.until(`document.body.innerText.replace(/\s+/g, ' ').includes(` + quoted(text) + `)`)
	}
}

// pointAt clicks with the mouse on the first of some elements whose label begins so, in the dialog if one is open.
func (b *tab) pointAt(selector, label string) {
	b.Helper()
	find := fmt.Sprintf(`[...(document.querySelector('dialog[open]') ?? document).querySelectorAll(%s)]
		.find((e) => e.checkVisibility() && (e.labels?.[0]?.innerText ?? e.ariaLabel ?? e.innerText).trim().startsWith(%s))`, quoted(selector), quoted(label))
	b.until(find)
	at := eval[[2]float64](b, `{ const e = `+find+`; e.scrollIntoView({block: 'center'});
		const box = e.getClientRects()[0]; [box.x + box.width / 2, box.y + box.height / 2] }`)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (b *tab) click(label string) {
	b.Helper()
	b.pointAt("a, button, [type=checkbox]", label)
}

func (b *tab) fill(label, keys string) {
	b.Helper()
	b.pointAt("input, textarea", label)
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) address() string { return strings.TrimPrefix(eval[string](b, "location.href"), b.url) }
