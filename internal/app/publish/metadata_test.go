package publish_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestHeadersReachEachWorkerAndNoList(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		headers := map[string]string{"Phone": "private é\x00\n\"},", "phone": "", "__proto__": "<&>"}
		s.Set(`{"name":"a","topics":["t"]}`)
		s.Set(`{"name":"b","topics":["t"]}`)
		published, err := s.Client.Publish(s.Context(), client.Event{ID: "e", Topic: "t", Payload: json.RawMessage("1"), Headers: headers})
		s.Check(err)
		s.Equal(s.Publish(`{"id":"e","topic":"t","payload":1,"headers":{"sent":"again"}}`).Duplicate, true)
		s.Equal(s.Take("a").Headers, headers)
		s.Restart()
		id := published.Deliveries[1].ID
		s.Act("correct", id, `"payload":2`).OK()
		s.Equal(s.Take("b").Headers, headers)

		reader := s.With(s.Token(`{"name":"reader","scopes":["operate"]}`))
		reader.Get("delivery/headers/" + id).Refused(client.CodeForbidden)
		revealed, err := s.Client.Headers(s.Context(), id, "ticket 311")
		s.Equal([]any{revealed, err, s.Audit(client.AuditFilter{DeliveryID: id})[0].Reason}, []any{headers, nil, "ticket 311"})
		for _, route := range []string{"delivery/list", "delivery/get/" + id, "event/get?id=e", "audit/list"} {
			s.Lacks(s.Get(route).OK().Body+s.Logged(), "private")
		}
		s.Equal(s.Get("delivery/headers/"+s.Fill("a", 1)[0]).Body, `{"headers":{}}`+"\n")
	})
}

func TestBadHeadersAreRefusedByName(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		publish := func(headers string) servertest.Answer {
			return s.Post("event/publish", `{"queues":["q"],"payload":1,"headers":`+headers+`}`)
		}
		var many []string
		for i := range limit.EventHeaders + 1 {
			many = append(many, fmt.Sprintf(`"h%d":""`, i))
		}
		for _, bad := range []string{`{"":"1"}`, `{"a\nb":"1"}`, `{"a":1}`, `["a"]`, `{"` + strings.Repeat("n", limit.ID+1) + `":"1"}`, "{" + strings.Join(many, ",") + "}"} {
			publish(bad).Refused(client.CodeInvalid, "headers")
		}
		binary := map[string]string{"a": "\xff"}
		_, publishErr := s.Client.Publish(s.Context(), client.Event{Queues: []string{"q"}, Payload: json.RawMessage("1"), Headers: binary})
		_, importErr := s.Client.Import(s.Context(), "q", client.ImportRequest{
			Action: client.Action{Reason: "r"}, Items: []client.DeadLetter{{ID: "d", Payload: json.RawMessage("1"), Headers: binary}},
		})
		s.Equal([]client.Code{client.CodeOf(publishErr), client.CodeOf(importErr)}, []client.Code{client.CodeInvalid, client.CodeInvalid})
		largest := strings.Repeat("v", limit.HeaderBytes-len(`{"a":""}`))
		publish(`{"a":"v`+largest+`"}`).Refused(client.CodeTooLarge, "headers")
		publish(`{"a":"` + largest + `"}`).OK()
		s.Equal(s.Counts("q"), client.Counts{Pending: 1})
	})
}
