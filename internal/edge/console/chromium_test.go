//go:build !race

package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestChromiumFindsAnEventAndRedrivesOneClassWithACanary(t *testing.T) {
	b := newTab(t)
	b.Set(`{"name":"email","topics":["t"]}`)
	b.Set(`{"name":"q","topics":["t"]}`)
	b.Publish(`{"id":"shipment:42:v3","entity":"shipment:42","topic":"t","payload":1}`)
	b.Drain("email")
	die(b.Server, 11, "template_missing")
	die(b.Server, 4, "invalid_phone")
	b.signIn(b.Token(`{"name":"ada","scopes":["operate"]}`))

	b.do(chromedp.KeyEvent("k", chromedp.KeyModifiers(chromedp.ModifierCtrl)), chromedp.KeyEvent("shipment:42"+kb.Enter))
	b.await("shipment:42:v3", "email delivered", "q dead", "permanent template_missing")

	b.click("DLQ")
	b.await("by cause, the largest first")
	b.click("template_missing")
	b.await("12 dead that match")
	b.Equal(b.address(), "/dlq/q?class=template_missing")
	b.pointAt("button", "Redrive")
	b.await("12 dead deliveries in queue q")
	b.fill("Canary", "2")
	b.fill("Reason", "the template is back"+kb.Enter)
	b.await("This is a preview", "12 template_missing")
	b.Equal(b.Counts("q"), client.Counts{Dead: 16})

	b.click("Confirm")
	b.click("Start redrive")
	b.await("waiting for its canary", "Under way 2", "Not released 10", "Stop")
	eval[bool](b, "window.neverLeft = true")
	for _, canary := range b.Due("q") {
		b.Ack(canary)
	}
	b.await("Delivered 2", "Under way 10")
	b.Drain("q")
	b.await("It is done, and none failed", "Delivered 12")
	b.Equal(eval[bool](b, "window.neverLeft"), true)
	b.Equal(b.Counts("q"), client.Counts{Delivered: 12, Dead: 4})
	b.Equal(b.Audit(client.AuditFilter{Actor: "ada"})[0].Reason, "the template is back")
}

func TestChromiumWithAReadOnlyTokenChangesNothing(t *testing.T) {
	b := newTab(t)
	sc := setScene(b.Server)
	b.signIn(b.Token(`{"name":"viewer","scopes":["read"]}`))
	b.await("viewer read-only")
	for _, address := range sc.pages() {
		b.open(address)
		b.Equal(eval[int](b, `document.querySelectorAll('main :is([data-dialog]:not(form), [formaction], [method=post])').length`), 0)
	}
	for _, address := range sc.actions() {
		send := `fetch(%s, {method: 'POST', body: new URLSearchParams({reason: 'r', form_key: document.querySelector('[name=form_key]').value})})`
		b.Equal(eval[int](b, fmt.Sprintf(send+".then((answer) => answer.status)", quoted(address))), http.StatusForbidden)
	}
	b.open("/queue/pause?id=sms")
	b.await("Not allowed", "scope operate")
	b.Equal(len(b.Audit(client.AuditFilter{Actor: "viewer"})), 0)
}

func TestChromiumDismissesWhatIsTicked(t *testing.T) {
	b := newTab(t)
	b.Set(`{"name":"q"}`)
	ids := die(b.Server, 4, "timeout")
	b.signIn(servertest.Token)
	b.open("/dlq/q")
	b.click("Tick all")
	b.await("4 ticked")
	b.click("Tick " + ids[1])
	b.await("3 ticked")

	b.click("Dismiss")
	b.await("3 dead deliveries in queue q")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.until(`!document.querySelector('dialog').open && document.activeElement.innerText === 'Dismiss'`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.fill("Reason", "obsolete"+kb.Enter)
	b.await("3 deliveries are dismissed")
	b.Equal(b.Counts("q"), client.Counts{Dismissed: 3, Dead: 1})
	b.Equal(b.Delivery(ids[1]).State, client.StateDead)
}

func TestChromiumRefreshesInPlace(t *testing.T) {
	b := newTab(t)
	b.Set(`{"name":"q"}`)
	die(b.Server, 3, "timeout")
	die(b.Server, 2, "invalid_phone")
	die(b.Server, 1, markup)
	token := b.Token(`{"name":"ada","scopes":["read"]}`)
	b.open("/?span=15m")
	eval[string](b, "location.hash = "+quoted("token="+token))
	b.await("timeout")
	b.Equal(b.address(), "/?span=15m")
	b.Equal(eval[string](b, "document.cookie"), "")

	b.fill("Find an event", "half a na")
	eval[bool](b, `const links = document.querySelectorAll('#causes .id'); links[1].focus(); getSelection().selectAllChildren(links[2]); true`)
	const kept = `[document.activeElement.innerText, getSelection().toString(), document.getElementById('search').value]`
	const order = `[...document.querySelectorAll('#causes .id')].map((a) => a.innerText).join() === `
	want := eval[[]string](b, kept)
	b.Equal(want, []string{"invalid_phone", markup, "half a na"})

	die(b.Server, 9, "newcomer")
	die(b.Server, 5, "invalid_phone")
	b.until(order + quoted("newcomer,invalid_phone,timeout,"+markup))
	b.Equal(eval[[]string](b, kept), want)

	eval[bool](b, `getSelection().selectAllChildren(document.querySelector('.counts')); true`)
	die(b.Server, 1, "timeout")
	b.await("Held by selection")
	eval[bool](b, `getSelection().empty(); true`)

	b.Stop()
	b.await("This page is out of date")
	b.Start()
	b.await("Live")
	b.Post("token/revoke/ada", `{"reason":"r"}`).OK()
	b.await("Sign in to Reknock")
}

func TestChromiumWithoutAScriptStillActs(t *testing.T) {
	b := newTab(t)
	b.Set(`{"name":"q"}`)
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.Check(err)
	ids := die(b.Server, 2, "timeout")
	b.signIn(servertest.Token)
	b.open("/dlq/q")
	b.click("Tick " + ids[0])
	b.click("Dismiss")
	b.await("1 dead delivery in queue q")
	b.Contains(b.address(), "/queue/dlq/dismiss?")
	b.fill("Reason", "obsolete"+kb.Enter)
	b.await("1 delivery is dismissed")
}
