package client

import (
	"context"
	"database/sql"
	_ "embed" // for Schema
	"fmt"
)

// Schema creates the tables of [PublishInTx] and [Work.OnceInTx] in your own PostgreSQL.
// It is what "reknock schema" prints, and safe to run again.
//
//go:embed schema.sql
var Schema string

// Tx runs a statement in an open PostgreSQL transaction of yours, and returns how many rows that changed.
type Tx func(ctx context.Context, statement string, args ...any) (rows int64, err error)

// SQLTx returns the Tx of a transaction of database/sql.
func SQLTx(tx *sql.Tx) Tx {
	return func(ctx context.Context, statement string, args ...any) (int64, error) {
		result, err := tx.ExecContext(ctx, statement, args...)
		if err != nil {
			return 0, err
		}
		return result.RowsAffected()
	}
}

// PgxTx returns the Tx of a pgx.Tx.
func PgxTx[Tag interface{ RowsAffected() int64 }](tx interface {
	Exec(ctx context.Context, statement string, args ...any) (Tag, error)
	Commit(context.Context) error // never called; it keeps a pool from passing for a transaction
},
) Tx {
	return func(ctx context.Context, statement string, args ...any) (int64, error) {
		tag, err := tx.Exec(ctx, statement, args...)
		if err != nil {
			return 0, err
		}
		return tag.RowsAffected(), nil
	}
}

// PublishInTx writes an event to the outbox, and returns its id. If tx commits, a server that
// has the outbox as a source publishes the event once. It needs no server to be up.
func PublishInTx(ctx context.Context, tx Tx, event Event) (id string, _ error) {
	if event.Topic == "" && len(event.Queues) == 0 {
		return "", invalid("topic", "or queues is required, to say who gets the event")
	} else if len(event.Payload) > mostPayload {
		return "", &Error{Code: CodeTooLarge, Field: "payload", Detail: "the payload is over 1 MiB; store it elsewhere and send a reference"}
	}
	event.identify()
	row, err := event.MarshalJSON()
	if err != nil {
		return "", err
	}
	if _, err := tx(ctx, "INSERT INTO reknock_outbox (event) VALUES ($1)", string(row)); err != nil {
		return "", fmt.Errorf("cannot write to the outbox, which client.Schema creates: %w", err)
	}
	return event.ID, nil
}

// OnceInTx records a key in tx, and reports whether this is the first time in this queue. Make
// your write in the same transaction, and only if it is: both then commit together, exactly once.
// For one write per delivery, pass w.Key. If another transaction is recording the key, this waits for it.
func (w *Work) OnceInTx(ctx context.Context, tx Tx, key string) (first bool, _ error) {
	if key == "" {
		return false, invalid("key", "is empty")
	}
	rows, err := tx(ctx, "INSERT INTO reknock_once (queue, key) VALUES ($1, $2) ON CONFLICT DO NOTHING", w.Queue, key)
	if err != nil {
		return false, fmt.Errorf("cannot record the key in reknock_once, which client.Schema creates: %w", err)
	}
	return rows > 0, w.count("OnceInTx", key, rows == 0)
}
