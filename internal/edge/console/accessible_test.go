//go:build !race

package console_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/reknock/reknock/internal/testkit/servertest"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of each page that is checked for accessibility")

// faults lists what axe finds against WCAG 2.2 AA, and a page that is wider than its window.
const faults = `axe.run({runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa'], resultTypes: ['violations']}).then((found) => [
	...found.violations.map((v) => v.id + ': ' + v.nodes[0].html + v.nodes[0].failureSummary),
	...[document.documentElement, ...document.querySelectorAll('.panel')].filter((e) => e.scrollWidth > e.clientWidth).map((e) => 'too wide by ' + (e.scrollWidth - e.clientWidth) + ' px: ' + e.innerText.slice(0, 40)),
])`

// look is a way to see a page.
type look struct {
	width, height int64
	scheme        string
}

// Colours do not depend on the width, so two looks cover all. The other two are for a person to judge.
var (
	looks      = []look{{1280, 800, "light"}, {320, 700, "dark"}}
	otherLooks = []look{{1280, 800, "dark"}, {390, 800, "light"}}
)

func TestChromiumFindsEveryPageAccessible(t *testing.T) {
	axe, err := os.ReadFile("../../../node_modules/axe-core/axe.min.js")
	if err != nil {
		t.Skip("it needs axe-core, which npm ci installs")
	}
	if *screenshots != "" {
		looks = append(looks, otherLooks...)
	}
	b, checked := newTab(t), 0
	check := func(addresses ...string) {
		for _, address := range addresses {
			b.open(address)
			eval[chromedp.Void](b, string(axe))
			checked++
			b.checkLooks(address, checked)
		}
	}
	check("/sign-in")
	b.signIn(servertest.Token)
	check("/", "/queues")
	sc := setScene(b.Server)
	check(sc.pages()...)
	check("/nowhere", "/queue/dlq/redrive?id=sms", "/queue/dlq/dismiss?id=sms&delivery_ids="+sc.dead,
		"/delivery/correct?id="+sc.dead, "/delivery/replay?id="+sc.delivered)
}

func (b *tab) checkLooks(address string, number int) {
	for _, l := range looks {
		b.do(chromedp.EmulateViewport(l.width, l.height))
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: l.scheme}},
		})
		b.Check(err)
		for _, fault := range eval[[]string](b, faults) {
			b.Errorf("%s, %v: %s", address, l, fault)
		}
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			b.Check(err)
			b.Check(os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%02d-%d-%s.png", number, l.width, l.scheme)), picture, 0o600))
		}
	}
}
