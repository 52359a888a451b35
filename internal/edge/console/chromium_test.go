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
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func TestChromiumFindsAnEventAndRedrivesOneCauseAcrossQueues(t *testing.T) {
	for name, kind := range map[string]storetest.Kind{"sqlite": storetest.SQLite, "postgres": storetest.PostgreSQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := tabOn(servertest.Node(t, kind.New(t)))
			b.findTheCause()
			b.redriveIt()
		})
	}
}

func (b *tab) findTheCause() {
	b.Set(`{"name":"email","topics":["t"]}`)
	b.Set(`{"name":"q","topics":["t"]}`)
	b.Set(`{"name":"r"}`)
	b.Publish(`{"id":"shipment:42:v3","entity":"shipment:42","topic":"t","payload":1}`)
	b.Drain("email")
	b.Fill("q", 8)
	b.Fill("r", 3)
	for _, lease := range append(b.Due("q"), b.Due("r")...) {
		b.Nack(lease, `"kind":"permanent","error":"no template","stack":"at render (app.js:41:7)"`)
	}
	die(b.Server, 4, "error")
	b.signIn(b.Token(`{"name":"ada","scopes":["operate"]}`))

	b.do(chromedp.KeyEvent("k", chromedp.KeyModifiers(chromedp.ModifierCtrl)), chromedp.KeyEvent("shipment:42"+kb.Enter))
	b.await("shipment:42:v3", "email delivered", "q dead", "permanent error")

	b.click("DLQ")
	b.await("By cause, the largest first", "12 in 5m")
	b.click("no template")
	b.await("12 dead that match", "Where it was thrown at render (app.js:41:7)")
}

func (b *tab) redriveIt() {
	b.pointAt("button", "Redrive")
	b.await("12 dead deliveries in queues q and r")
	b.fill("Canary", "2")
	b.fill("Reason", "the template is back"+kb.Enter)
	b.await("This is a preview", "12 error", "9 q 3 r")
	b.Equal(b.Counts("q"), client.Counts{Dead: 13})

	b.click("Confirm")
	b.click("Start redrive")
	b.await("waiting for its canary", "Under way 2", "Not released 10", "Stop")
	eval[bool](b, "window.neverLeft = true")
	b.Ack(b.Take("q"))
	b.Ack(b.Take("r"))
	b.await("Delivered 2", "Under way 10")
	b.Drain("q")
	b.Drain("r")
	b.await("It is done: 12 selected, 12 released, 12 delivered, 0 failed", "Delivered 12")
	b.Equal(eval[bool](b, "window.neverLeft"), true)
	b.Equal(b.Counts("q"), client.Counts{Delivered: 9, Dead: 4})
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
