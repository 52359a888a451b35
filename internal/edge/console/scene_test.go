package console_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// markup would break out of a text, an attribute, a title, a text area and a query.
const markup = `"'></title></textarea><img src=x onerror=alert(1)>&amp;?a=#/%`

// secret is in each payload of a scene.
const secret = "+12025550142"

var longest = strings.Repeat("w", limit.Name)

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

// scene is a server with some of everything. All that a user can name is called markup.
type scene struct {
	delivered, dead, retrying, paused string // the deliveries of one event
	plan, running, spare, group       string
	rendered, rendering               string
}

func setScene(s *servertest.Server) (sc scene) {
	s.Helper()
	s.Set(`{"name":"email","topics":["t"]}`)
	s.Set(`{"name":"sms","topics":["t"],"provider":"carrier"}`)
	s.Set(`{"name":"chat","topics":["t"],"retry":{"base":"3h","max":"3h"}}`)
	s.Set(`{"name":"` + longest + `","topics":["t"]}`)
	event := s.Publish(fmt.Sprintf(`{"id":%[1]s,"entity":%[1]s,"order_key":%[1]s,"tenant":%[1]s,"topic":"t","payload":{"to":%[2]q,"text":%[1]s}}`, quoted(markup), secret))
	failure := fmt.Sprintf(`"class":%[1]s,"error":%[1]s,"stack":%[1]s`, quoted(markup))
	sc.delivered, sc.dead, sc.retrying, sc.paused = in(event, "email"), in(event, "sms"), in(event, "chat"), in(event, longest)
	s.Ack(s.Take("email"), fmt.Sprintf(`"result":[%q,%s]`, secret, quoted(markup)))
	s.Nack(s.Take("sms"), `"kind":"permanent"`, failure)
	s.Nack(s.Take("chat"), failure)
	s.Post("delivery/pause/"+sc.paused, `{"reason":`+quoted(markup)+`}`).OK()

	s.Fill(longest, 2)
	s.Kill(longest, longest)
	sc.spare, sc.group = s.Redrive(longest, `"limit":1,"dry_run":true`).ID, s.Delivery(sc.dead).ErrorGroup
	s.Fill("sms", 12)
	s.Kill("sms", "invalid_phone")
	sc.plan = s.Redrive("sms", `"dry_run":true,"limit":9,"class":`+quoted(markup)+`,"id":`+quoted(markup)).ID
	sc.running = s.Redrive("sms", `"class":"invalid_phone","limit":5,"canary":2`).ID

	s.Set(`{"name":"partner"}`)
	s.Fill("partner", 30)
	for _, lease := range s.Due("partner") {
		s.Nack(lease, `"kind":"unavailable"`, failure)
	}
	s.Post("tenant/pause", fmt.Sprintf(`{"provider":"email","tenant":%[1]s,"reason":%[1]s}`, quoted(markup))).OK()
	s.FillFor(longest, "email", 1)
	s.Set(`{"name":"reminders","retry":{"base":"3h","max":"3h"}}`)
	s.Publish(fmt.Sprintf(`{"id":"pickup","queues":["reminders"],"payload":1,"deadline":"%s"}`, client.Time(time.Now().Add(40*time.Second))))
	s.Post("queue/pause/reminders", `{"reason":"r"}`).OK()
	s.Post("schedule/set", `{"name":"digest","cron":"30 9 * * 1","timezone":"Europe/Paris","queues":["email"],"payload":{"to":"`+secret+`"}}`).OK()
	s.Post("schedule/set", `{"name":"`+longest+`","cron":"@daily","queues":["`+longest+`"]}`).OK()
	s.Set(`{"name":"render","lease":"1h"}`)
	sc.rendered = s.Fill("render", 1)[0]
	s.Ack(s.Take("render"), `"result":"`+secret+`"`)
	sc.rendering = s.Publish(`{"queues":["render"],"entity":"render","payload":1}`).Deliveries[0].ID
	s.Settle("extend", s.Take("render"), `"progress":{"done":3,"total":12}`).OK()
	s.Fill("render", 1)
	s.Settle("extend", s.Take("render"), `"progress":`+quoted(markup)).OK()
	s.Post("schedule/set", `{"name":"idle","every":"1d","queues":["email"]}`).OK()
	s.Post("schedule/pause/idle", `{"reason":"r"}`).OK()
	return sc
}

func in(event client.Published, queue string) string {
	for _, d := range event.Deliveries {
		if d.Queue == queue {
			return d.ID
		}
	}
	return ""
}

// lists are the pages that a server without any data has.
var lists = []string{"/", "/alerts", "/queues", "/deliveries", "/dlq", "/redrives", "/providers", "/tenants", "/schedules", "/connectors", "/audit"}

// pages has each kind of page that only shows something.
func (sc scene) pages() []string {
	return append([]string{
		"/reference", "/search?q=no" + url.QueryEscape(markup), "/event?id=" + url.QueryEscape(markup),
		"/deliveries/" + sc.delivered, "/deliveries/" + sc.dead, "/deliveries/" + sc.retrying, "/deliveries/" + sc.paused,
		"/deliveries/" + sc.rendering, "/deliveries?entity=render",
		"/dlq?error_group=" + sc.group, "/dlq/sms", "/dlq/sms?class=" + url.QueryEscape(markup), "/dlq/email",
		"/redrives/" + url.PathEscape(sc.plan), "/redrives/" + sc.running,
		"/queues/sms", "/queues/reminders", "/providers/partner", "/providers/" + longest, "/schedules/digest",
		"/tenant?provider=email&tenant=" + url.QueryEscape(markup), "/tenant?provider=email&tenant=" + longest,
	}, lists...)
}

// actions has the address of each action, for something that allows it even after those before it.
func (sc scene) actions() []string {
	return []string{
		"/delivery/payload?id=" + sc.dead, "/delivery/correct?id=" + sc.dead, "/delivery/resume?id=" + sc.paused, "/delivery/pause?id=" + sc.paused,
		"/delivery/cancel?id=" + sc.paused, "/delivery/resolve?id=" + sc.dead,
		"/queue/dlq/redrive?id=sms&class=invalid_phone", "/redrive/apply?id=" + url.QueryEscape(sc.plan), "/redrive/stop?id=" + sc.running, "/redrive/drop?id=" + sc.spare,
		"/queue/dlq/dismiss?id=sms&class=invalid_phone", "/delivery/replay?id=" + sc.delivered, "/delivery/result?id=" + sc.rendered,
		"/event/reschedule?id=pickup", "/event/cancel?id=pickup", "/entity/cancel?id=render",
		"/queue/pause?id=sms", "/queue/resume?id=reminders", "/provider/probe?id=partner", "/provider/reset?id=partner",
		"/tenant/pause?id=email/" + longest, "/tenant/resume?id=email/" + url.QueryEscape(markup),
		"/schedule/pause?id=digest", "/schedule/resume?id=idle", "/schedule/run?id=digest",
	}
}
