//go:build !race

package console_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// rows returns the ids of the deliveries whose boxes match a selector, from the top of the page down.
func (b *tab) rows(selector string) []string {
	b.Helper()
	return eval[[]string](b, `[...document.querySelectorAll('tbody [type=checkbox]`+selector+`')].map((box) => box.value)`)
}

func (b *tab) awaitDLQ(dead int) {
	b.Helper()
	b.until(fmt.Sprintf(`location.pathname === '/dlq/q' && document.querySelector('.meta').innerText.startsWith('%d dead')`, dead))
}

// travel must be followed by a wait for the page. The one that it leaves may be gone before it answers, which reads as an error.
func (b *tab) travel(steps int) {
	_, _ = chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf("history.go(%d); true", steps)))
}

// tickTwoAndResolveAnother ends back on the list, where the rows of the two that it returns have moved up.
func tickTwoAndResolveAnother(b *tab) (ticked []string) {
	b.Set(`{"name":"q"}`)
	die(b.Server, 6, "timeout")
	b.signIn(servertest.Token)
	b.open("/dlq/q")
	rows, visited := b.rows(""), eval[int](b, "history.length")
	b.click("Tick " + rows[1])
	b.click("Tick " + rows[3])
	b.pointAt("a", rows[0])
	b.click("Resolve")
	b.fill("Reason", "sent by hand"+kb.Enter)
	b.await("was resolved")
	b.travel(visited - eval[int](b, "history.length"))
	b.awaitDLQ(5)
	return []string{rows[1], rows[3]}
}

func (b *tab) dismissExactly(ids ...string) {
	b.Helper()
	b.click("Dismiss")
	b.until(`document.getElementById('action')`)
	b.Equal(slices.Sorted(slices.Values(eval[[]string](b, `[...document.querySelectorAll('#action li .id')].map((e) => e.innerText)`))),
		slices.Sorted(slices.Values(ids)))
	b.fill("Reason", "obsolete"+kb.Enter)
	b.await(fmt.Sprint(len(ids), " deliveries are dismissed"))
	for _, id := range ids {
		b.Equal(b.Delivery(id).State, client.StateDismissed)
	}
}

func TestChromiumKeepsTicksOnTheirDeliveriesWhenRowsMove(t *testing.T) {
	b := newTab(t)
	ticked := tickTwoAndResolveAnother(b)
	b.Equal(b.rows(":checked"), ticked)

	die(b.Server, 1, "timeout")
	b.do(chromedp.Reload())
	b.awaitDLQ(6)
	b.Equal(b.rows(":checked"), ticked)

	b.travel(-1)
	b.until(`location.pathname === '/'`)
	b.travel(1)
	b.awaitDLQ(6)
	b.Equal(b.rows(":checked"), ticked)

	b.dismissExactly(ticked...)
	b.await("All 4")
}

func TestChromiumWithoutAScriptMovesNoTickToAnotherDelivery(t *testing.T) {
	b := newTab(t)
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.Check(err)
	ticked := tickTwoAndResolveAnother(b)
	b.Equal(b.rows(":checked"), []string{})

	b.click("Dismiss")
	b.await("5 dead deliveries", "None is ticked", ticked[0])
}

func TestChromiumKeepsTicksAcrossThePagesOfAList(t *testing.T) {
	b := newTab(t)
	b.Set(`{"name":"q"}`)
	die(b.Server, 53, "timeout")
	b.signIn(servertest.Token)
	b.open("/dlq/q")
	first := b.rows("")
	b.click("Tick " + first[0])
	b.click("Untick all")
	b.await("All 53")
	b.click("Tick " + first[1])
	b.click("Tick " + first[2])
	b.click("Next page")
	b.await("2 ticked, 2 not on this page")
	second := b.rows("")
	b.click("Tick " + second[0])
	b.await("3 ticked, 2 not on this page")
	b.travel(-1)
	b.await("3 ticked, 1 not on this page")

	b.open("/dlq/q?class=timeout")
	b.await("All 53")
	b.open("/dlq/q")
	b.await("3 ticked, 1 not on this page")

	b.Act("resolve", first[2]).OK()
	b.click("Dismiss")
	b.await("1 ticked delivery is no longer dead")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.dismissExactly(first[1], second[0])
}

func TestChromiumFillsNoFormFromAnEarlierVisit(t *testing.T) {
	b := newTab(t)
	sc := setScene(b.Server)
	b.signIn(servertest.Token)
	for _, address := range slices.Concat(sc.pages(), sc.actions()) {
		b.open(address)
		const restorable = `[...document.forms].filter((form) => form.autocomplete !== 'off' && form.querySelector(':is(input, select, textarea):not([type=hidden], [autocomplete=off])'))`
		if n := eval[int](b, restorable+".length"); n > 0 {
			t.Errorf("%s has %d forms that the browser would fill by position", address, n)
		}
	}
}
