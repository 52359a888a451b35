package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/server"
	"github.com/reknock/reknock/internal/testkit/sandbox"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// TestEveryLinkWorksAndMarkupStaysText crawls the console from its first page.
func TestEveryLinkWorksAndMarkupStaysText(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sc, v := setScene(s), signIn(s, servertest.Token)
		time.Sleep(10 * time.Second)
		seen, withMarkup := map[string]bool{}, 0
		for unvisited := sc.pages(); len(unvisited) > 0; unvisited = unvisited[1:] {
			address, _, _ := strings.Cut(unvisited[0], "#")
			if address == "" || seen[address] {
				continue
			}
			seen[address] = true
			p := v.open(address).is(http.StatusOK, address)
			s.Equal(p.Find("[onerror], [style], style, script:not([src])").Length(), 0)
			if strings.Contains(p.text("main"), markup) {
				withMarkup++
			}
			for _, element := range p.Find("[href], [src]").EachIter() {
				unvisited = append(unvisited, element.AttrOr("href", element.AttrOr("src", "")))
			}
		}
		if withMarkup < 20 {
			s.Errorf("of %d pages, only %d show the markup as it was written", len(seen), withMarkup)
		}
	})
}

func TestEachAnswerForbidsWhatComesFromElsewhere(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for _, address := range []string{"/sign-in", "/reference", "/nowhere", "/assets/icon.svg"} {
			policy := stranger(s).open(address).header.Get("Content-Security-Policy")
			s.Contains(policy, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "form-action 'self'")
			s.Lacks(policy, "unsafe")
		}
	})
}

func TestAnEmptyListGivesTheCommandToRunNext(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		v := signIn(s, servertest.Token)
		for _, address := range lists {
			s.Contains(v.open(address).is(http.StatusOK, address).text(".empty .command"), "reknock ")
		}
	})
}

func TestTheOverviewHasWhatNeedsAPerson(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		setScene(s)
		time.Sleep(20 * time.Second)
		p := signIn(s, servertest.Token).open("/")
		s.Contains(p.texts("#alerts tbody tr")[0], "deadline_near reminders")
		s.Contains(p.text("#risks tbody"), "reminders pickup pending in 20s")
		s.Contains(p.text("#providers tbody"), "partner down")
		s.Contains(p.text("#backlogs tbody"), "reminders paused 20s ago")
		s.Equal(p.text("#causes .id, #causes td:last-child"), "invalid_phone|10|"+longest+"|2|"+markup+"|1")
		s.Equal(p.text(".counts b"), "2|2|33|1|13|2")
		s.Contains(p.text("#charts figcaption"), "Are failures recovering?", "15 died", "Nothing expired")
		s.Equal(p.Find("#risks time").AttrOr("title", ""), time.Now().UTC().Add(20*time.Second).Format("2006-01-02 15:04:05.000 UTC"))

		time.Sleep(time.Minute)
		p.v.open("/?span=15m").says("The last 15m", "1 delivery expired", "No deadline is at risk")
		p.v.open("/?span=8d").is(http.StatusUnprocessableEntity, "").says("span")
	})
}

func TestOneBoxFindsAnEventByAnyOfItsNames(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sc, v := setScene(s), signIn(s, servertest.Token)
		search := func(text string) shown { return v.open("/search?q="+url.QueryEscape(text)).is(http.StatusOK, "") }
		for text, sought := range map[string]string{markup: "", " " + sc.dead + "\t": "sms", s.Delivery(sc.retrying).Key: "chat"} {
			p := search(text)
			s.Equal(p.text("h1"), markup)
			s.Equal(p.text("#subscribers header"), "chatretrying|emaildelivered|smsdead|"+longest+"paused")
			s.Equal(p.text(".sought h2"), sought)
			s.Equal(p.Find("#timeline .timeline-row g:not(.planned)").Length(), 3)
		}
		for _, id := range []string{"v1", "v2"} {
			s.Publish(`{"id":"` + id + `","entity":"order:1","topic":"t","payload":1}`)
		}
		s.Equal(search("order:1").text("h1, #related td:first-child"), "v2|v2|v1")
		s.Equal(search("sms").address, "/queues/sms")
		for _, text := range []string{"order", "%", "\x00", strings.Repeat("long", 200)} {
			search(text).says("Nothing is called")
		}
	})
}

func TestAWideEventShowsItsTroubleFirst(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for i := range 20 {
			s.Set(fmt.Sprintf(`{"name":"q%02d","topics":["t"]}`, i))
		}
		event := s.Publish(`{"id":"e","topic":"t","payload":1}`)
		s.Kill("q19", "c")
		s.Drain("q00")
		p := signIn(s, servertest.Token).open("/search?q=" + in(event, "q00")).says("12 of its 20 subscribers")
		s.Equal(p.texts("#subscribers h2")[:3], []string{"q00", "q19", "q01"})
	})
}

func TestLongListsArePagedAndNarrowedByName(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for i := range 60 {
			s.Set(fmt.Sprintf(`{"name":"shop-%02d"}`, i))
			s.Post("schedule/set", fmt.Sprintf(`{"name":"shop-%02d","cron":"@daily","topic":"t"}`, i)).OK()
		}
		s.Set(`{"name":"zoo"}`)
		v := signIn(s, servertest.Token)
		const names = "tbody .lead a"
		for _, list := range []string{"/queues", "/providers", "/schedules"} {
			rest := v.open(list + "?name=HOP").follow("Next page").texts(names)
			s.Equal([]any{len(rest), rest[0], rest[9]}, []any{10, "shop-50", "shop-59"})
			s.Equal(v.open(list+"?name=p-07").text(names), "shop-07")
			for _, nothing := range []string{"%25", "shop_", "%00", `%5C`} {
				v.open(list+"?name="+nothing).is(http.StatusOK, "").says("matches")
			}
			v.open(list+"?cursor=!").is(http.StatusUnprocessableEntity, "").says("first page")
		}
	})
}

func TestPagesShowSettingsPaceAndNextTicks(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		setScene(s)
		s.Set(`{"name":"hook","push":{"webhook":{"url":"https://example.test/private-path","headers":{"X-Key":"private-value"}}}}`)
		v := signIn(s, s.Token(`{"name":"viewer","scopes":["read"]}`))
		v.open("/queues/chat").says("retry.base3h")
		v.open("/providers/partner").says("partner down", "Held30")
		v.open("/schedules/digest").says("Mon, Jan 3 2000, 09:30:00 CET")
		s.Lacks(v.open("/queues/hook").says("example.test").text("main"), "private")
	})
}

func TestAConnectorThatIsDownIsOnTheOverview(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		s.Options.Config.Connectors = []server.ConnectorSettings{{Name: "rabbit", RabbitMQ: &connector.Endpoint{URL: "amqp://u:s3cret@" + sandbox.Nowhere(s)}}}
		s.Restart()
		s.Set(`{"name":"q","push":{"connector":{"name":"rabbit","to":"orders"}}}`)
		v := signIn(s, servertest.Token)
		s.Eventually("the overview to show it", func() bool { return strings.Contains(v.open("/").text("#connectors"), "rabbit rabbitmq down") })
		s.Lacks(v.open("/connectors").says("connection refused").text("body"), "s3cret")
		v.open("/queues/q").says("Delivered by connector rabbit to orders")
	})
}

func TestTheReferenceHasEveryRoute(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		document := servertest.As[struct{ Paths map[string]any }](s.Do(http.MethodGet, "/openapi.json", "", ""))
		p := stranger(s).open("/reference").is(http.StatusOK, "/reference")
		for route := range document.Paths {
			s.Contains("|"+p.text("summary code")+"|", "|"+route+"|")
		}
		s.Contains(p.text("#queue-dlq-redrive"), "Needs the scope retry", "canary", "curl")
		for _, link := range p.Find(`a[href^="#"]`).EachIter() {
			s.Equal(p.Find(link.AttrOr("href", "")).Length(), 1)
		}
	})
}

func TestAWrongAddressIsExplainedToAPersonOrToAProgram(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		v := signIn(s, servertest.Token)
		for _, address := range []string{"/nowhere", "/queues/q", "/dlq/q", "/deliveries/d", "/event?id=e", "/redrives/r", "/providers/p", "/schedules/s", "/queues/%00", "/queue/pause?id=q", "/event/cancel"} {
			s.Equal(v.open(address).is(http.StatusNotFound, "").text("h1"), "Not found")
		}
		s.Do(http.MethodGet, "/nowhere", servertest.Token, "").Refused(client.CodeNotFound)
	})
}
