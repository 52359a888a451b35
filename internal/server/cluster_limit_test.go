package server_test

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// limitedRole returns the URL of a new schema, for a role that may open so many connections.
func limitedRole(t *testing.T, database *storetest.Server, connections int) string {
	database.Query(t, fmt.Sprintf("CREATE ROLE few LOGIN CONNECTION LIMIT %d; GRANT CREATE ON DATABASE postgres TO few", connections))
	return storetest.As("few", database.Location())
}

// mixedLoad has 16 clients on each node read and write at once, and fails on any refusal.
func mixedLoad(nodes ...*servertest.Server) {
	const clients, rounds = 16, 10
	nodes[0].Set(`{"name":"q"}`)
	race(clients, nodes, func(s *servertest.Server, _ int) {
		for range rounds {
			s.Post("event/publish", `{"queues":["q"],"payload":1}`).OK()
			s.Get("delivery/list?queue=q").OK()
			s.Do(http.MethodGet, "/readyz", "", "").OK()
		}
	})
	nodes[0].Equal(nodes[0].Counts("q"), client.Counts{Pending: clients * rounds * len(nodes)})
}

func TestARoleWithFewConnectionsMakesCallsWait(t *testing.T) {
	t.Parallel()
	for _, connections := range []int{1, 2, 4} {
		t.Run(strconv.Itoa(connections), func(t *testing.T) {
			t.Parallel()
			mixedLoad(servertest.Node(t, limitedRole(t, storetest.StartPostgres(t), connections)))
		})
	}
}

func TestAServerOrAPoolerAtItsLimitMakesCallsWait(t *testing.T) {
	t.Parallel()
	database := storetest.StartPostgres(t)
	pooled := servertest.Node(t, database.StartPgBouncer(t, "max_client_conn = 3").Location())
	mixedLoad(pooled)
	pooled.Stop()

	db := limitedRole(t, database, -1)
	database.Configure(t, "superuser_reserved_connections = 497") // of 500
	mixedLoad(servertest.Node(t, db))
}

func TestNodesAndABackupShareFourConnections(t *testing.T) {
	t.Parallel()
	db := limitedRole(t, storetest.StartPostgres(t), 4)
	a := servertest.Node(t, db)
	a.Set(`{"name":"other"}`)
	race(16, []*servertest.Server{a}, func(s *servertest.Server, _ int) { s.Fill("other", 1) })
	b := servertest.Node(t, db)
	a.Check(store.Inspect(t.Context(), db, func(snapshot *store.Snapshot) error {
		mixedLoad(a, b)
		_, err := snapshot.Extent()
		return err
	}))
}

func TestThePoolsSizeCanBeSet(t *testing.T) {
	t.Parallel()
	database := storetest.StartPostgres(t)
	s := servertest.Node(t, database.Location()+"&pool_max_conns=3")
	mixedLoad(s)
	open, err := strconv.Atoi(database.Query(t, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'reknock'"))
	if err != nil || open > 3 {
		t.Errorf("%d connections are open (%v)", open, err)
	}
}
