package api_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/server/servertest"
)

type route struct {
	method, path string

	Summary     string
	Description string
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
	return list
}

var (
	curl = regexp.MustCompile(`^curl '` + client.DefaultURL + `([^']+)'( -H "Authorization: Bearer \$REKNOCK_TOKEN")?(?: -d '([^']+)')?$`)

	receipt = regexp.MustCompile(`dlv_\d+\.\d+\.\w+`)
)

// stage sets up what the examples name, and returns a running lease.
func stage(s *servertest.Server) client.Lease {
	s.Set(`{"name":"sms","topics":["shipment.*"]}`)
	s.Post("queue/resume/sms", `{"reason":"r"}`).OK()
	s.Publish(`{"id":"shipment:42:v3","topic":"shipment.updated","payload":{"status":"shipped"}}`)
	s.Redrive("sms", `"id":"incident-7","limit":1`)
	s.Fill("sms", 1)
	return s.Take("sms")
}

func TestEveryRouteIsDescribedAndItsExampleRuns(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for _, r := range routes(s) {
			if r.Summary == "" || r.Description == "" || len(r.Samples) != 1 || !curl.MatchString(r.Samples[0].Source) {
				s.Fatalf("%s is described as %+v", r.path, r)
			}
			example := curl.FindStringSubmatch(r.Samples[0].Source)
			method, path, token, body := http.MethodGet, example[1], "", receipt.ReplaceAllString(example[3], stage(s).Receipt)
			if example[2] != "" {
				token = servertest.Token
			}
			if body != "" {
				method = http.MethodPost
			}
			answer := s.Do(method, path, token, body)
			if answer.Status != http.StatusOK || strings.Contains(answer.Body, `"error":{"code"`) {
				s.Errorf("%s\nanswers %d %s", example[0], answer.Status, answer.Body)
			}
		}
	})
}
