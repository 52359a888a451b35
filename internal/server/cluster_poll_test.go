package server_test

import (
	"strings"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func awaitPoll(s *servertest.Server) {
	database, schema, _ := strings.Cut(s.Options.DB, "&schema=")
	storetest.Exec(s, database, `DO $$ BEGIN WHILE NOT EXISTS (SELECT 1 FROM `+schema+`.polls) LOOP PERFORM pg_sleep(0.01); END LOOP; END $$`)
}

func TestAPollThatWasRepeatedOnAnotherNodeTakesNothing(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		a.Set(`{"name":"q"}`)
		for _, repeat := range []string{`"held_only":true`, `"wait":"1ms"`} {
			abandoned := make(chan servertest.Answer)
			go func() { abandoned <- a.Post("queue/consume", `{"queue":"q","wait":"60s","request_id":"r"}`) }()
			awaitPoll(a)
			b.Post("queue/consume", `{"queue":"q","request_id":"r",`+repeat+`}`).OK()
			a.Fill("q", 1)
			a.Equal(len(servertest.As[client.Leases](<-abandoned).Items), 0)
			a.Equal(b.Take("q").Attempt, 1)
		}
	})
}
