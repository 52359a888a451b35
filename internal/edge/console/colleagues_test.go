//go:build !race

package console_test

import (
	"context"
	"fmt"
	"net"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/connector/outbox"
	"github.com/reknock/reknock/internal/server"
	"github.com/reknock/reknock/internal/testkit/sandbox"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func (b *tab) typed(name string) string {
	b.Helper()
	return eval[string](b, `document.querySelector('main [name=`+name+`]').value`)
}

func TestChromiumRefusesTheFormThatAColleagueHasOutdated(t *testing.T) {
	ada := newTab(t)
	bob := tabOn(ada.Server)
	ada.Set(`{"name":"q"}`)
	ids := die(ada.Server, 3, "timeout")
	plan := ada.Redrive("q", `"dry_run":true,"delivery_ids":["`+ids[2]+`"]`).ID
	ada.signIn(ada.Token(`{"name":"ada","scopes":["operate"]}`))
	bob.signIn(ada.Token(`{"name":"bob","scopes":["operate"]}`))
	both := func(address, hers, his string) {
		for b, label := range map[*tab]string{ada: hers, bob: his} {
			b.open(address)
			b.click(label)
			b.until(`document.querySelector('dialog').open`)
		}
	}

	both("/deliveries/"+ids[0], "Correct", "Correct")
	ada.fill("New payload", `"hers"`)
	bob.fill("New payload", `"his"`)
	bob.fill("Reason", "a digit"+kb.Enter)
	bob.await("The payload is corrected")
	ada.fill("Reason", "a comma"+kb.Enter)
	ada.await("Nothing was done", "correct by bob", "a digit")
	ada.Equal([]string{ada.typed("payload"), ada.typed("reason"), ada.Get("delivery/payload/" + ids[0]).Body}, []string{`"hers"`, "a comma", `"his"`})

	both("/deliveries/"+ids[1], "Resolve", "Resolve")
	bob.fill("Reason", "they have it"+kb.Enter)
	bob.await("was resolved")
	ada.fill("Reason", "so have I heard"+kb.Enter)
	ada.await("Nothing was done", "is delivered (resolved)", "resolve by bob")
	ada.pointAt("button", "Resolve")
	ada.await("Nothing has changed")

	both("/redrives/"+plan, "Drop plan", "Confirm")
	bob.fill("Reason", "approved"+kb.Enter)
	bob.await("It is running", "Applied by bob: approved")
	ada.fill("Reason", "not needed"+kb.Enter)
	ada.await("no longer a plan: bob has started it")
	ada.Equal(ada.typed("reason"), "not needed")
	ada.Contains(ada.Get("redrive/get/"+plan).Body, `"state":"running"`)
}

func TestChromiumKeepsAFormThroughASignInAndAReload(t *testing.T) {
	b := newTab(t)
	b.Set(`{"name":"q"}`)
	id := die(b.Server, 1, "timeout")[0]
	b.signIn(b.Token(`{"name":"old","scopes":["operate"]}`))
	b.open("/deliveries/" + id)
	b.click("Correct")
	b.fill("New payload", `{"to": "é"}`)
	b.Post("token/revoke/old", `{"reason":"r"}`).OK()
	b.await("The session has ended")
	b.fill("Reason", "a fix"+kb.Enter)
	b.await("Your session has ended, and nothing was done")
	b.fill("Token", "wrong"+kb.Enter)
	b.await("not this server's")
	b.fill("Token", b.Token(`{"name":"weak","scopes":["read"]}`)+kb.Enter)
	b.await("lacks the scope operate")
	b.fill("Token", servertest.Token+kb.Enter)
	b.await("Nothing was done yet")
	b.do(chromedp.Reload())
	b.await("Nothing was done yet")
	b.Equal([]any{b.typed("payload"), b.typed("reason"), b.Delivery(id).Corrected}, []any{`{"to": "é"}`, "a fix", false})
	b.Lacks(eval[string](b, "document.body.innerHTML"), servertest.Token)
	b.pointAt("button", "Correct")
	b.await("The payload is corrected")
	b.Equal(b.Get("delivery/payload/"+id).Body, `{"to": "é"}`)
}

func TestChromiumDropsANoticeOnceItIsFalseOrLeftBehind(t *testing.T) {
	b := newTab(t)
	b.Set(`{"name":"q"}`)
	b.signIn(servertest.Token)
	pause := func() {
		b.click("Pause")
		b.fill("Reason", "r"+kb.Enter)
		b.await("The queue was paused.")
	}
	const noticeGone = `location.pathname === '/queues/q' && !document.getElementById('notice')`
	b.open("/queues/q")
	pause()
	b.Fill("q", 7)
	b.await("Pending 7", "The queue was paused.")
	b.Post("queue/resume/q", `{"reason":"r"}`).OK()
	b.until(noticeGone)

	pause()
	b.click("Audit")
	b.until(`location.pathname === '/audit'`)
	b.travel(-1)
	b.until(noticeGone)
}

func TestChromiumCutsNoNameShort(t *testing.T) {
	b := newTab(t)
	sc := setScene(b.Server)
	b.signIn(servertest.Token)
	eval[bool](b, `const times = document.querySelector('[data-preference=times]'); times.value = 'exact'; times.dispatchEvent(new Event('change', {bubbles: true}))`)
	for _, address := range sc.pages() {
		b.open(address)
		b.Equal(eval[[]string](b, `[...document.querySelectorAll('main :is(td, dt, dd, td *):not(.gist)')]
			.filter((e) => e.scrollWidth > e.clientWidth + 1 && e.clientWidth > 0).map((e) => location.pathname + ': ' + e.innerText)`), []string{})
	}
	b.await(" UTC")
}

func TestChromiumShowsARealBrokerAndOutboxFailAndRecover(t *testing.T) {
	t.Parallel()
	s, app := servertest.Node(t, storetest.SQLite.New(t)), storetest.NewApp(t, storetest.PostgreSQL)
	box, err := sandbox.New(sandbox.Same)
	s.Check(err)
	t.Cleanup(box.Remove)
	port, err := sandbox.FreePort()
	s.Check(err)
	address := fmt.Sprint("127.0.0.1:", port)
	startRedis := func() func() {
		halt, err := box.Spawn([]string{sandbox.Redis.OrSkip(t), "--bind", "127.0.0.1", "--port", fmt.Sprint(port), "--save", ""}, "KILL")
		s.Check(err)
		t.Cleanup(halt)
		s.Check(box.Await("redis", func(ctx context.Context) error {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				return err
			}
			return conn.Close()
		}))
		return halt
	}
	halt := startRedis()
	s.Options.Config.Connectors = []server.ConnectorSettings{{Name: "cache", Redis: &connector.Endpoint{URL: "redis://" + address}}}
	s.Options.Config.Sources = []server.SourceSettings{{Name: "app", Outbox: outbox.Settings{URL: app.URL}}}
	s.Restart()
	s.Set(`{"name":"q","push":{"connector":{"name":"cache","to":"stream"}}}`)
	b := tabOn(s)
	b.signIn(servertest.Token)
	b.open("/connectors")
	b.await("cache redis healthy", "app outbox healthy")

	halt()
	id := s.Fill("q", 1)[0]
	app.Run("ALTER TABLE reknock_outbox RENAME TO away")
	b.await("cache redis down", "app outbox down", "reknock_outbox")
	b.click("Overview")
	b.await("Connectors that are down", "Sources in trouble")

	startRedis()
	app.Run("ALTER TABLE away RENAME TO reknock_outbox")
	b.until(`!document.querySelector('#connectors, #sources')`)
	s.Eventually("the push", func() bool { return s.Delivery(id).State == client.StateDelivered })
}
