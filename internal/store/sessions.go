package store

import (
	"cmp"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Session is the row of a sign-in to the console.
type Session struct {
	Digest    string
	Token     string // its name
	Proof     string
	ExpiresAt time.Time
}

const sessionColumns = "digest, token, proof, expires_at"

func sessionFields(s *Session) []any { return []any{&s.Digest, &s.Token, &s.Proof, &s.ExpiresAt} }

var intoSessions = dialect.Into("sessions", sessionColumns)

// Session returns the session whose secret has that digest, or nil.
func (v *View) Session(digest string) (*Session, error) {
	return first(v, selectFrom("sessions", sessionColumns)+` WHERE digest = $1`, []any{digest}, sessionFields)
}

// AddSession stores a session. It removes those that have expired, and the token's oldest beyond limit.Sessions.
func (tx *Tx) AddSession(s *Session) error {
	err := tx.exec(`DELETE FROM sessions WHERE expires_at <= $1 OR token = $2
		AND digest NOT IN (SELECT digest FROM sessions WHERE token = $2 ORDER BY expires_at DESC LIMIT $3)`, tx.Now, s.Token, limit.Sessions-1)
	return cmp.Or(err, tx.insert(intoSessions, sessionFields(s)))
}

// DeleteSession removes a session, if it is there.
func (tx *Tx) DeleteSession(digest string) error {
	return tx.exec(`DELETE FROM sessions WHERE digest = $1`, digest)
}
