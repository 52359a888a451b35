package api_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

type route struct {
	method, path string

	OperationID string
	Summary     string
	Description string
	Security    []struct{ Token []string }
	Samples     []struct{ Source string } `json:"x-codeSamples"`
}

func routes(s *servertest.Server) (list []route) {
	s.Helper()
	document := servertest.As[struct{ Paths map[string]map[string]route }](s.Do(http.MethodGet, "/openapi.json", "", ""))
	for path, methods := range document.Paths {
		for method, r := range methods {
			r.method, r.path = strings.ToUpper(method), path
			list = append(list, r)
		}
	}
	if len(list) == 0 {
		s.Fatal("the document has no routes")
	}
	slices.SortFunc(list, func(a, b route) int { return strings.Compare(a.path, b.path) })
	return list
}

var (
	curl = regexp.MustCompile(`^curl '` + client.DefaultURL + `([^']+)'( -H "Authorization: Bearer \$REKNOCK_TOKEN")?(?: -d '([^']+)')?$`)

	receipt = regexp.MustCompile(`dlv_\d+\.\d+\.\w+`)
)

// example is the request that a route's curl command makes.
type example struct {
	method, path, body string
	needsToken         bool
}

// stage sets up afresh what a route's example names, and returns the example with the ids that those things got.
func stage(s *servertest.Server, r route) example {
	s.Helper()
	if len(r.Samples) != 1 || !curl.MatchString(r.Samples[0].Source) {
		s.Fatalf("%s has the examples %+v", r.path, r.Samples)
	}
	s.Post("queue/delete/sms", `{"reason":"r","force":true}`)
	s.Post("provider/set", `{"name":"sms"}`).OK()
	s.Post("token/revoke/sms-worker", `{"reason":"r"}`)
	s.Post("token/create", `{"name":"old-laptop","scopes":["read"]}`)
	s.Set(`{"name":"sms","topics":["shipment.*"],"alerts":{"dlq_depth":1}}`)
	s.Post("schedule/set", `{"name":"digest","cron":"@yearly","queues":["sms"]}`).OK()
	s.Publish(`{"id":"shipment:42:v3","topic":"shipment.updated","entity":"shipment:42","tenant":"acme","payload":{"status":"shipped"}}`)
	s.Steer("resume", "sms", "acme")
	s.Post("tenant/set", `{"provider":"sms","tenant":"acme","weight":2,"unset":["rate"]}`).OK()
	dead := s.FillFor("acme", "sms", 1)[0]
	s.Kill("sms", "invalid_phone")
	plan := s.Redrive("sms", `"limit":1,"dry_run":true`)
	waiting := s.Fill("sms", 2)[1]
	if r.OperationID == "alert-list" {
		time.Sleep(10 * time.Second)
	}

	parts := curl.FindStringSubmatch(r.Samples[0].Source)
	ids := strings.NewReplacer("/dlv_1", "/"+waiting, "/dlv_2", "/"+dead, "/incident-7", "/"+plan.ID, "/orders", "/sms")
	lease := s.Take("sms")
	if r.OperationID == "event-reschedule" {
		parts[3] = strings.Replace(parts[3], "reminder:7", s.Delivery(waiting).EventID, 1)
	}
	if r.OperationID == "once-finish" {
		key := "charge:" + lease.DeliveryID // an effect outlives its queue
		s.Post("once/begin", `{"key":"`+key+`","receipt":"`+lease.Receipt+`"}`).OK()
		parts[3] = strings.ReplaceAll(parts[3], "charge:42", key)
	}
	body := strings.ReplaceAll(receipt.ReplaceAllString(parts[3], lease.Receipt), "job:17", "job:"+dead)
	body = strings.ReplaceAll(body, `"dlv_2"`, `"`+dead+`"`)
	return example{method: r.method, path: ids.Replace(parts[1]), body: body, needsToken: parts[2] != ""}
}

func (e example) run(s *servertest.Server, token string) servertest.Answer {
	s.Helper()
	if !e.needsToken {
		token = ""
	}
	return s.Do(e.method, e.path, token, e.body)
}

func succeeded(answer servertest.Answer) bool {
	return answer.Status == http.StatusOK && !strings.Contains(answer.Body, `"error":{"code"`)
}

func TestEveryRouteIsDescribedAndItsExampleRuns(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for _, r := range routes(s) {
			if r.Summary == "" || r.Description == "" {
				s.Errorf("%s is described as %+v", r.path, r)
			}
			if answer := stage(s, r).run(s, servertest.Token); r.OperationID == "queue-dlq-adopt" {
				answer.Refused(client.CodeWrongState, "RabbitMQ or SQS") // as far as it gets without a broker
			} else if !succeeded(answer) {
				s.Errorf("%s\nanswers %d %s", r.Samples[0].Source, answer.Status, answer.Body)
			}
		}
	})
}
