package api_test

import (
	"strings"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestAWrongRouteIsAProblemDocumentToo(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Get("queue/lisst").Refused(client.CodeNotFound, "/openapi.json")
		s.Post("queue/consume?queue=q", `{}`).Refused(client.CodeInvalid, "JSON body")
		answer := s.Get("queue/set")
		answer.Refused(client.CodeWrongMethod, "POST")
		s.Equal([]string{answer.Header.Get("Allow"), answer.Header.Get("Content-Type")}, []string{"POST", "application/problem+json"})
	})
}

func TestWhatIsNotJSONIsMalformedAndNeverQuoted(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for body, cause := range map[string]string{
			``:                             "empty",
			`{"payload":"private"`:         "ends too early",
			`{"payload":private}`:          "byte 12",
			`{"typo":1,"payload":private}`: "byte 21",
			`{"payload":1} private`:        "more after",
			`payload=private`:              "byte 1",
		} {
			answer := s.Post("event/publish", body)
			answer.Refused(client.CodeMalformed, cause)
			s.Lacks(answer.Body, "private")
		}
		s.Post("event/publish", `[]`).Refused(client.CodeInvalid, "object")
	})
}

func TestABodyReadsAsPeopleWriteIt(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Equal(s.Set("\ufeff{\r\n \"name\": \"q\",\r\n \"lease\": null, \"push\": null\r\n}\r\n"), s.Set(`{"name":"q"}`))
	})
}

func TestARequestPastTheLimitIsRefused(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		const body = `{"name":"q"}`
		s.Post("queue/set", body+strings.Repeat(" ", limit.Request-len(body))).OK()
		s.Post("queue/set", body+strings.Repeat(" ", limit.Request)).Refused(client.CodeTooLarge)
	})
}
