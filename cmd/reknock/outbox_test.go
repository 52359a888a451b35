package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func TestAServerKilledBetweenPublishAndDeletePublishesOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db string) {
		app := storetest.NewApp(t, storetest.PostgreSQL)
		config := filepath.Join(t.TempDir(), "reknock.yaml")
		if err := os.WriteFile(config, []byte("queues: [{name: q}]\nsources:\n- name: app\n  outbox:\n    url: ${APP}\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		// Without ids, and in a table from which nobody can delete just now.
		app.Run(`INSERT INTO reknock_outbox (event) SELECT '{"queues":["q"],"payload":1}' FROM generate_series(1, 3)`)
		obstacle := app.Tx()
		if _, err := obstacle.Exec("LOCK TABLE reknock_outbox IN SHARE MODE"); err != nil {
			t.Fatal(err)
		}
		n := newNode(t, db, "REKNOCK_CONFIG="+config, "APP="+app.URL)
		leases, err := n.Consume(t.Context(), client.ConsumeRequest{Queue: "q", Max: 3, Wait: client.Duration(time.Minute)})
		n.check(err)
		n.kill()
		n.check(obstacle.Rollback())
		if left := app.Value("SELECT count(*) FROM reknock_outbox"); len(leases) != 3 || left != "3" {
			t.Fatalf("%d were published, and %s are left", len(leases), left)
		}

		app.Run(`INSERT INTO reknock_outbox (event) VALUES ('{"id":"last","queues":["q"],"payload":1}')`)
		n.start()
		leases, err = n.Consume(t.Context(), client.ConsumeRequest{Queue: "q", Max: 10, Wait: client.Duration(time.Minute)})
		if n.check(err); len(leases) != 1 || leases[0].EventID != "last" {
			t.Errorf("after the restart came %+v", leases)
		}
	})
}
