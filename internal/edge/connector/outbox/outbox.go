// Package outbox is the source that drains the table reknock_outbox in a user's own PostgreSQL.
//
// It keeps no position: it takes whatever rows it can see, and deletes them once they are
// published. So a transaction that commits late is not missed. If the server dies in between,
// the rows come again, and their ids make them duplicates.
package outbox

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/pgurl"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/strict"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/edge/connector"
)

const (
	defaultPoll = 200 * time.Millisecond
	minPoll     = 10 * time.Millisecond
	// roundTime bounds a round, and so how long a database that has gone silent takes to be noticed.
	roundTime = 30 * time.Second
	// largestRow leaves room for the fields around a payload.
	largestRow = 2 * limit.Payload
)

// Settings are those of the config file.
type Settings struct {
	URL  string          `json:"url" minLength:"1" doc:"Of your PostgreSQL. Add ?schema=NAME if the table is not on the search path."`
	Poll client.Duration `json:"poll,omitzero" pattern:"[1-9]" doc:"How often an idle outbox is looked at: 10ms or more. Default: 200ms."`
}

// Outbox implements connector.Receiver.
type Outbox struct {
	config *pgx.ConnConfig
	schema string // or "" for the search path
	table  string
	poll   time.Duration
	conn   *pgx.Conn
	idle   bool
}

// New checks the settings, and does not connect yet.
func New(s Settings) (*Outbox, error) {
	config, schema, err := pgurl.Parse(s.URL)
	if err != nil {
		return nil, refuse.Invalid("outbox.url", "is wrong: %v", err)
	}
	o := &Outbox{config: config.ConnConfig, schema: schema, table: "reknock_outbox", poll: cmp.Or(s.Poll.Std(), defaultPoll)}
	if schema != "" {
		o.table = pgx.Identifier{schema, o.table}.Sanitize()
	}
	return o, refuse.UnlessWithin("outbox.poll", client.Duration(o.poll), minPoll, limit.Wait)
}

// Table names where the rows are.
func (o *Outbox) Table() string { return o.table }

// Close implements connector.Receiver.
func (o *Outbox) Close() {
	if o.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		o.conn.Close(ctx)
		o.conn = nil
	}
}

// Receive implements connector.Receiver. It polls, because NOTIFY would have the user's
// commits queue up behind one lock, and is not passed on by a pooler.
func (o *Outbox) Receive(ctx context.Context, sink connector.Sink) error {
	if o.idle {
		wake.Rest(ctx, o.poll)
	}
	ctx, cancel := context.WithTimeout(ctx, roundTime)
	defer cancel()
	o.idle = true
	err := o.round(ctx, sink)
	if err != nil {
		err = o.explain(ctx, err)
		o.Close()
	}
	return err
}

func (o *Outbox) round(ctx context.Context, sink connector.Sink) (err error) {
	fresh := o.conn == nil
	if fresh {
		if o.conn, err = pgx.ConnectConfig(pgurl.Connecting(ctx), o.config); err != nil {
			return cmp.Or(pgurl.Advice(err), err)
		}
	}
	backlog, err := o.look(ctx)
	if err != nil {
		return err
	}
	sink.Show(backlog)
	if fresh { // an outbox whose rows are hidden from the role would pass for an idle one
		err = o.checkRights(ctx)
	}
	if err != nil || backlog.Oldest.IsZero() {
		return err
	}
	return pgx.BeginTxFunc(ctx, o.conn, pgx.TxOptions{BeginQuery: begin}, func(tx pgx.Tx) error { return o.drain(ctx, tx, sink) })
}

// look is all that an idle outbox costs.
func (o *Outbox) look(ctx context.Context) (backlog connector.Backlog, err error) {
	var age *int64
	err = o.conn.QueryRow(ctx, `SELECT
		(SELECT CASE WHEN isfinite(created_at) THEN extract(epoch FROM clock_timestamp() - created_at) * 1000 ELSE 0 END::bigint
			FROM `+o.table+` WHERE error IS NULL ORDER BY seq LIMIT 1),
		(SELECT count(*) FROM (SELECT FROM `+o.table+` WHERE error IS NOT NULL LIMIT $1) AS aside)`, limit.Counted).Scan(&age, &backlog.SetAside)
	if age != nil {
		backlog.Oldest = time.Now().Add(-time.Duration(*age) * time.Millisecond)
	}
	return backlog, err
}

// The idle timeout frees the locks of a node that has frozen while it publishes.
// The commit is durable because rows that a crash brought back would be published again once their ids had been forgotten.
const begin = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = '10s'; SET LOCAL idle_in_transaction_session_timeout = '30s';` +
	pgurl.DurableCommit

func (o *Outbox) drain(ctx context.Context, tx pgx.Tx, sink connector.Sink) error {
	// One node at a time, or events with one order key could overtake each other.
	var ours, mayDelete bool
	err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock(hashtext('reknock_outbox'), t::int), has_table_privilege(t, 'DELETE')
		FROM CAST($1::text::regclass AS oid) AS t`, o.table).Scan(&ours, &mayDelete)
	if !ours {
		return err
	} else if !mayDelete { // to find that out after publishing would be to publish the same rows for ever
		return cmp.Or(o.checkRights(ctx), errors.New("its role may not delete rows"))
	}
	seqs, messages, err := o.fetch(ctx, tx)
	if len(seqs) == 0 || err != nil {
		return err
	}
	refusals, err := sink.Accept(ctx, messages)
	if err != nil {
		return err
	}
	err = o.acknowledge(ctx, tx, seqs, refusals)
	o.idle = err != nil
	return err
}

// fetch takes the first rows, up to the size of a request. It passes over one that somebody is editing.
// An event is read as bytes, so that a database which checks no encoding cannot fail the query with one row.
func (o *Outbox) fetch(ctx context.Context, tx pgx.Tx) (seqs []int64, messages []connector.Message, err error) {
	rows, _ := tx.Query(ctx, `SELECT seq, default_id::text,
			CASE WHEN size <= $2 THEN convert_to(event, CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END) END
		FROM (SELECT *, sum(least(size, $2)) OVER (ORDER BY seq) AS so_far FROM (
			SELECT seq, default_id, event, octet_length(event) AS size FROM `+o.table+` WHERE error IS NULL ORDER BY seq LIMIT $1 FOR UPDATE SKIP LOCKED
		) AS first) AS sized WHERE so_far <= $3 ORDER BY seq`, limit.Batch, largestRow, limit.Request)
	var seq int64
	var defaultID string
	var row []byte
	_, err = pgx.ForEachRow(rows, []any{&seq, &defaultID, &row}, func() error { // it returns the error of Query too
		m := connector.Message{Ref: "seq " + strconv.FormatInt(seq, 10)}
		m.Event, m.Refusal = read(row)
		m.ID = cmp.Or(m.ID, defaultID)
		seqs, messages = append(seqs, seq), append(messages, m)
		return nil
	})
	return seqs, messages, err
}

// read takes what event/publish does. A row is nil if it is too large to be that.
func read(row []byte) (client.Event, error) {
	if row == nil {
		return client.Event{}, refuse.With(client.CodeTooLarge, "a payload may be %d bytes at most; store it elsewhere and send a reference", limit.Payload)
	}
	event, err := strict.Decode[client.Event](row)
	if err != nil && refuse.As(err) == nil { // whatever is wrong with it, it must not pass for accepted
		err = refuse.With(client.CodeMalformed, "this cannot be read as an event")
	}
	return event, err
}

func (o *Outbox) acknowledge(ctx context.Context, tx pgx.Tx, seqs []int64, refusals []*client.Error) error {
	var batch pgx.Batch
	var published []int64
	for i, refusal := range refusals {
		if refusal == nil {
			published = append(published, seqs[i])
			continue
		}
		// In ASCII, which any database can hold.
		text := strconv.QuoteToASCII(clean.Line(string(refusal.Code)+": "+refusal.Detail, limit.Text))
		batch.Queue(`UPDATE `+o.table+` SET error = $2 WHERE seq = $1`, seqs[i], strings.ReplaceAll(text[1:len(text)-1], `\"`, `"`))
	}
	batch.Queue(`DELETE FROM `+o.table+` WHERE seq = ANY($1)`, published).Exec(func(deleted pgconn.CommandTag) error {
		if deleted.RowsAffected() != int64(len(published)) {
			return errors.New("a policy or a trigger keeps published rows from being deleted; drop it, or they are published again")
		}
		return nil
	})
	return tx.SendBatch(ctx, &batch).Close()
}
