package store

import (
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

// Token is the row of a named token. The store does not look inside its grant.
type Token struct {
	Name      string
	Digest    string
	Grant     []byte
	CreatedBy string
	CreatedAt time.Time
	ExpiresAt time.Time // or zero
}

// Expired reports whether its time is over.
func (t *Token) Expired(now time.Time) bool { return !t.ExpiresAt.IsZero() && !now.Before(t.ExpiresAt) }

const tokenColumns = "name, digest, granted, created_by, created_at, expires_at"

func tokenFields(t *Token) []any {
	return []any{&t.Name, &t.Digest, &t.Grant, &t.CreatedBy, &t.CreatedAt, &t.ExpiresAt}
}

var (
	selectTokens = selectFrom("tokens", tokenColumns)
	intoTokens   = dialect.Into("tokens", tokenColumns)
	tokensByName = byName("tokens", func(t *Token) string { return t.Name })
)

// Token returns the token of that name, or nil.
func (v *View) Token(name string) (*Token, error) {
	return first(v, selectTokens+` WHERE name = $1`+v.conn.Locking(dialect.ForUpdate), []any{name}, tokenFields)
}

// TokenWithDigest returns the token whose secret has that digest, or nil.
func (v *View) TokenWithDigest(digest string) (*Token, error) {
	return first(v, selectTokens+` WHERE digest = $1`, []any{digest}, tokenFields)
}

// Tokens returns a page of tokens, by name.
func (v *View) Tokens(p Page) (Listing[Token], error) {
	return tokensByName.page(v, p, where{}, selectTokens, tokenFields)
}

// AddToken stores a token whose name is free.
func (tx *Tx) AddToken(t *Token) error { return tx.insert(intoTokens, tokenFields(t)) }

// DeleteToken removes a token.
func (tx *Tx) DeleteToken(name string) error {
	return tx.exec(`DELETE FROM tokens WHERE name = $1`, name)
}

// PruneTokens is the Prune of those that have expired.
func PruneTokens(tx *Tx, t time.Time, n int, _ int64) (next int64, err error) {
	old, err := collect(&tx.View, `SELECT name FROM tokens d WHERE expires_at < $1 LIMIT $2`+tx.conn.Locking(dialect.SkipLocked), []any{t, n}, dialect.Only[string])
	if len(old) == 0 || err != nil {
		return 0, err
	}
	return int64(len(old) / n), tx.exec(`DELETE FROM tokens WHERE name `+tx.conn.OneOf("$1"), old)
}
