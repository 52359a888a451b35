package store

import "github.com/reknock/reknock/internal/base/limit"

// Poll is a long poll with a request id. Where nodes share a store, the one that is waiting under an id has a row, so that
// a repeat can end it from any node. A lone node knows its polls, and has no such table: the calls here then do nothing.
type Poll struct {
	Queue, RequestID string
	Token            int64 // tells it from other polls with its id
}

// name is that of its row, and of the lock that has the writes for one request id run one after the other.
func (p Poll) name() string { return p.Queue + "/" + p.RequestID }

// BeginPoll makes p the one that is waiting under its id, which must be locked, as by Held.
// It also clears away a few rows of polls whose wait is long over, which nothing else does.
func (tx *Tx) BeginPoll(p Poll) error {
	if !tx.shared {
		return nil
	}
	const over = `SELECT request FROM polls WHERE ends_at < $1 ORDER BY ends_at LIMIT 8 FOR UPDATE SKIP LOCKED`
	if err := tx.exec(`DELETE FROM polls WHERE request = ANY(ARRAY(`+over+`))`, tx.Now); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO polls VALUES ($1, $2, $3) ON CONFLICT (request) DO UPDATE SET poll = $2, ends_at = $3`,
		p.name(), p.Token, tx.Now.Add(2*limit.Wait))
}

// EndPolls ends whichever poll is waiting under the id of p, which must be locked, as by Held.
func (tx *Tx) EndPolls(p Poll) error {
	if !tx.shared {
		return nil
	}
	return tx.exec(`DELETE FROM polls WHERE request = $1`, p.name())
}

// PollEnded reports whether p, which has begun, is no longer the one that is waiting under its id. It locks the id.
func (tx *Tx) PollEnded(p Poll) (bool, error) {
	if !tx.shared {
		return false, nil
	}
	if err := tx.conn.Lock(p.name()); err != nil {
		return false, err
	}
	waiting, err := tx.one(`SELECT poll FROM polls WHERE request = $1 AND poll = $2`, []any{p.name(), p.Token}, new(int64))
	return !waiting, err
}
