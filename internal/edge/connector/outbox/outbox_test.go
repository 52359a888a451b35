package outbox_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/edge/connector/outbox"
	"github.com/reknock/reknock/internal/server"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

const insert = "INSERT INTO reknock_outbox (event) VALUES ($1)"

func drain(s *servertest.Server, url string) {
	s.Set(`{"name":"q","topics":["t"]}`)
	s.Options.Config.Sources = []server.SourceSettings{{Name: "app", Outbox: outbox.Settings{URL: url, Poll: client.Duration(20 * time.Millisecond)}}}
	s.Restart()
}

func source(s *servertest.Server) client.Source {
	return servertest.All(s, s.Client.Sources(s.Context()))[0]
}

func awaitEmpty(s *servertest.Server, app *storetest.App) {
	s.Helper()
	s.Eventually("an empty outbox", func() bool { return app.Value("SELECT count(*) FROM reknock_outbox WHERE error IS NULL") == "0" })
}

func TestACommitPublishesOnceInAnyOrderAndARollbackNever(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		app := storetest.NewApp(s, storetest.PgBouncer)
		drain(s, app.URL)
		const payload = `{"z":9007199254740993, "a":1.10,"é":"\u0000"}`
		slow, rolledBack, quick := app.Tx(), app.Tx(), app.PgxTx()
		var ids []string
		for _, tx := range []client.Tx{client.SQLTx(slow), client.SQLTx(rolledBack), client.PgxTx(quick)} {
			id, err := client.PublishInTx(s.Context(), tx, client.Event{Topic: "t", Entity: "e:1", Tenant: "acme", Priority: 2, Headers: map[string]string{"locale": "de"}, Payload: []byte(payload)})
			s.Check(err)
			ids = append(ids, id)
		}
		s.Check(rolledBack.Rollback())
		s.Check(quick.Commit(s.Context()))
		lease := s.Take("q")
		s.Equal([]string{lease.EventID, lease.Entity, lease.Headers["locale"], string(lease.Payload)}, []string{ids[2], "e:1", "de", payload})
		s.Equal([]any{lease.Tenant, lease.Priority}, []any{"acme", 2})
		s.Check(slow.Commit())
		s.Equal(s.Take("q").EventID, ids[0])
		awaitEmpty(s, app)
		s.Equal(s.Counts("q"), client.Counts{Leased: 2})
	})
}

func TestABadRowIsSetAsideVisiblyAndBlocksNothing(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		app := storetest.NewApp(s, storetest.PostgreSQL)
		rows := [][2]string{
			{`{"id":"taken","topic":"t","payload":"a secret"}`, ""},
			{`{"id":"taken","topic":"t","payload":2}`, "event_conflict"},
			{`a secret`, "malformed"},
			{``, "malformed"},
			{`null`, "invalid"},
			{`{"topic":"t","payload":1,"dely\u0000é":"5s"}`, "invalid"},
			{`{"topic":"reknock.alert.x","payload":1}`, "invalid"},
			{`{"topic":"later","payload":1}`, "no_subscribers"},
			{`{"queues":["typo"],"payload":1}`, "not_found"},
			{`{"topic":"t","payload":"` + strings.Repeat("x", 3<<20) + `"}`, "too_large"},
			{"\ufeff" + `{"topic":"t","payload":1}` + "\r\n", ""},
		}
		var codes []string
		for _, row := range rows {
			if app.Run(insert, row[0]); row[1] != "" {
				codes = append(codes, row[1])
			}
		}
		app.Run("UPDATE reknock_outbox SET created_at = 'infinity'")
		drain(s, app.URL)
		s.Eventually("their count", func() bool { return source(s).SetAside == len(codes) })
		s.Equal(app.Value("SELECT string_agg(split_part(error, ':', 1), ' ' ORDER BY seq) FROM reknock_outbox"), strings.Join(codes, " "))
		s.Equal(s.Counts("q").Pending, 2)
		s.Equal(s.Metric(`reknock_source_set_aside{source="app"}`), float64(len(codes)))
		s.Contains(s.Logged(), "message set aside", `"at":"seq 2"`)
		s.Lacks(s.Logged(), "a secret")

		s.Set(`{"name":"q","topics":["t","later"]}`)
		app.Run("UPDATE reknock_outbox SET error = NULL")
		awaitEmpty(s, app)
		s.Equal(s.Counts("q").Pending, 3)
	})
}

func TestNodesThatShareAnOutboxKeepItsOrder(t *testing.T) {
	t.Parallel()
	const events = 2500
	db, app := storetest.PostgreSQL.New(t), storetest.NewApp(t, storetest.PostgreSQL)
	s := servertest.Node(t, db)
	drain(s, app.URL)
	drain(servertest.Node(t, db), app.URL)
	app.Run(`INSERT INTO reknock_outbox (event)
		SELECT json_build_object('topic', 't', 'entity', n::text, 'payload', repeat('x', CASE WHEN n < 20 THEN 1000000 ELSE 1 END))
		FROM generate_series(1, $1::int) AS n`, events)
	awaitEmpty(s, app)
	newestFirst := servertest.All(s, s.Client.Deliveries(s.Context(), client.DeliveryFilter{}))
	s.Equal(len(newestFirst), events)
	for i, d := range newestFirst {
		if d.Entity != fmt.Sprint(events-i) {
			t.Fatalf("event %s came in place %d", d.Entity, events-i)
		}
	}
}

func TestASourceThatIsAwaySaysWhyAndComesBack(t *testing.T) {
	t.Parallel()
	s, app := servertest.Node(t, storetest.SQLite.New(t)), storetest.NewApp(t, storetest.PostgreSQL)
	app.Run("DROP TABLE reknock_outbox")
	drain(s, strings.Replace(app.URL, "postgres@", "postgres:hunter2@", 1))
	s.Eventually("the failure", func() bool { return source(s).State == client.SourceDown })
	s.Contains(source(s).Error, "reknock schema")
	s.Equal(s.Metric(`reknock_source_up{source="app"}`), 0.0)

	app.Run(client.Schema)
	app.Run(insert, `{"topic":"t","payload":1}`)
	s.Take("q")
	s.Eventually("its health", func() bool { return source(s).State == client.SourceHealthy })
	s.Lacks(s.Logged()+s.Get("source/list").Body, "hunter2")
}

func TestARoleThatCannotDeletePublishesNothing(t *testing.T) {
	t.Parallel()
	s, app := servertest.Node(t, storetest.SQLite.New(t)), storetest.NewApp(t, storetest.PostgreSQL)
	role := app.Value("SELECT current_schema()")
	app.Run(fmt.Sprintf("CREATE ROLE %s LOGIN; GRANT USAGE ON SCHEMA %[1]s TO %[1]s; GRANT SELECT, UPDATE ON reknock_outbox TO %[1]s", role))
	app.Run(insert, `{"topic":"t","payload":1}`)
	drain(s, strings.Replace(app.URL, "postgres@", role+"@", 1))
	s.Eventually("the failure", func() bool { return source(s).State == client.SourceDown })
	s.Equal([]any{s.Counts("q"), source(s).OldestAge > 0}, []any{client.Counts{}, true})

	_, advice, _ := strings.Cut(source(s).Error, "run: ")
	app.Run(advice)
	awaitEmpty(s, app)
	s.Equal(s.Counts("q").Pending, 1)
}

func TestARowForAFullQueueWaitsInTheOutbox(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		app := storetest.NewApp(s, storetest.PostgreSQL)
		drain(s, app.URL)
		s.Set(`{"name":"q","topics":["t"],"max_backlog":1}`)
		s.Fill("q", 1)
		app.Run(insert, `{"id":"waits","topic":"t","payload":1}`)
		s.Eventually("the source to say why", func() bool { return strings.Contains(source(s).Error, "max_backlog") })
		s.Equal(app.Value("SELECT count(*) FROM reknock_outbox WHERE error IS NULL"), "1")
		s.Ack(s.Take("q"))
		s.Equal(s.Take("q").EventID, "waits")
	})
}

func TestAMissingRightIsNamedAsSQLThatMendsIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ prepare, schemaIn string }{
		"a named schema":  {"", "schema"},
		"the search path": {"", "search_path"},
		"row security":    {"GRANT USAGE ON SCHEMA %[1]s TO %[2]s; GRANT ALL ON reknock_outbox TO %[2]s; ALTER TABLE reknock_outbox ENABLE ROW LEVEL SECURITY;", "schema"},
		"a policy to read": {"GRANT USAGE ON SCHEMA %[1]s TO %[2]s; GRANT ALL ON reknock_outbox TO %[2]s; ALTER TABLE reknock_outbox ENABLE ROW LEVEL SECURITY;" +
			"CREATE POLICY p ON reknock_outbox FOR SELECT USING (true);", "schema"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, app := servertest.Node(t, storetest.SQLite.New(t)), storetest.NewApp(t, storetest.PostgreSQL)
			schema := app.Value("SELECT current_schema()")
			role := "My-" + schema
			app.Run(fmt.Sprintf("CREATE ROLE %[2]s LOGIN;"+c.prepare, schema, `"`+role+`"`))
			app.Run(insert, `{"topic":"t","payload":1}`)
			drain(s, strings.Replace(storetest.As(role, app.URL), "schema=", c.schemaIn+"=", 1)+"&pgbouncer=true")
			s.Eventually("the failure", func() bool { return source(s).State == client.SourceDown })
			_, advice, _ := strings.Cut(source(s).Error, "run: ")
			s.Contains(advice, `TO "`+role+`"`)
			app.Run(advice)
			awaitEmpty(s, app)
			s.Equal(s.Counts("q").Pending, 1)
		})
	}
}

func TestAnUnknownParameterOfTheURLIsNamed(t *testing.T) {
	t.Parallel()
	s := servertest.Node(t, storetest.SQLite.New(t))
	drain(s, storetest.NewApp(t, storetest.PgBouncer).URL+"&colour=red")
	s.Eventually("the failure", func() bool { return source(s).State == client.SourceDown })
	s.Contains(source(s).Error, "colour, in the database URL")
}

func TestTheDeletionOfPublishedRowsIsFlushed(t *testing.T) {
	t.Parallel()
	s, app := servertest.Node(t, storetest.SQLite.New(t)), storetest.NewApp(t, storetest.PostgreSQL)
	app.Run(`CREATE TABLE seen (setting text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
			BEGIN INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
		CREATE TRIGGER note AFTER DELETE ON reknock_outbox FOR EACH ROW EXECUTE FUNCTION note()`)
	app.Run(insert, `{"topic":"t","payload":1}`)
	drain(s, app.URL+"&synchronous_commit=off")
	awaitEmpty(s, app)
	s.Equal(app.Value("TABLE seen"), "on")
}

func TestARowMayHaveATimeAsPostgreSQLPrintsIt(t *testing.T) {
	t.Parallel()
	s, app := servertest.Node(t, storetest.SQLite.New(t)), storetest.NewApp(t, storetest.PostgreSQL)
	at := time.Now().Add(time.Hour).Truncate(time.Millisecond)
	app.Run(`INSERT INTO reknock_outbox (event) SELECT json_build_object('topic', 't', 'payload', 1, 'run_at', $1::timestamptz::text)`, at)
	drain(s, app.URL)
	awaitEmpty(s, app)
	s.Equal(servertest.All(s, s.Client.Deliveries(s.Context(), client.DeliveryFilter{}))[0].NextAttemptAt.String(), client.Time(at).String())
}
