package console_test

import (
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestNoPageShowsAReaderAnAddressOrANumberInAnError(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id := s.Publish(`{"id":"e","queues":["q"],"payload":1}`).Deliveries[0].ID
		s.Nack(s.Take("q"), `"kind":"permanent","error":"`+secret+` of lovelace@example.com is not valid"`)
		reader, admin := signIn(s, s.Token(`{"name":"r","scopes":["read"]}`)), signIn(s, servertest.Token)
		var withError []string
		for _, address := range append([]string{"/deliveries/" + id, "/event?id=e", "/dlq/q", "/queues/q"}, lists...) {
			page, err := reader.open(address).Html()
			s.Check(err)
			s.Lacks(page, secret[1:])
			s.Lacks(page, "lovelace")
			if address == "/" { // which has only the group
				s.Contains(admin.open(address).text("#causes"), "# of # is not valid")
			} else if strings.Contains(page, "*** of *** is not valid") {
				withError = append(withError, address)
				admin.open(address).says("lovelace@example.com")
			}
		}
		s.Equal(withError, []string{"/deliveries/" + id, "/event?id=e", "/dlq/q", "/deliveries", "/dlq"})
	})
}

func TestHeadersShowOnlyOnceRevealedAndAsText(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id := s.Publish(`{"queues":["q"],"payload":1,"headers":{"to":"<b>lovelace</b>"}}`).Deliveries[0].ID
		admin := signIn(s, servertest.Token)
		masked, err := admin.open("/deliveries/" + id).Html()
		s.Check(err)
		s.Lacks(masked, "lovelace")
		admin.open("/delivery/payload?id="+id).submit("reason", "ticket 311").says(`"to": "<b>lovelace</b>"`)
	})
}
