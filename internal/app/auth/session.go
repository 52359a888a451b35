package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

// A session stands for a token in a browser. The token itself would not do as a cookie: it never
// expires, and a browser hands a cookie to every port of its host.

// Session is a caller who has signed in.
type Session struct {
	Caller
	// FormKey must come with each change. A page of another site cannot know it.
	FormKey string
	// Now is the store's clock when the session was looked up.
	Now time.Time
}

var errSignedOut = refuse.With(client.CodeUnauthenticated, "the session has ended, or its token has been revoked; sign in again")

// SignIn trades a token that may read for the secret of a new session, which lasts for limit.Session.
func (t *Tokens) SignIn(ctx context.Context, token string) (secret string, _ error) {
	who, err := t.Authenticate(ctx, token)
	if err == nil {
		err = who.Needs(client.ScopeRead)
	}
	if err != nil {
		return "", err
	}
	secret = rand.Text()
	return store.Write(ctx, t.store, func(tx *store.Tx) (string, error) {
		row := store.Session{Digest: digestOf(secret), Token: who.Name, Proof: derive(secret, digestOf(token)), ExpiresAt: tx.Now.Add(limit.Session)}
		return secret, tx.AddSession(&row)
	})
}

// Session returns the session that has this secret, for as long as its token is good.
func (t *Tokens) Session(ctx context.Context, secret string) (Session, error) {
	if secret == "" {
		return Session{}, errSignedOut
	}
	return store.ReadBriefly(ctx, t.store, func(v *store.View) (none Session, _ error) {
		row, err := v.Session(digestOf(secret))
		if err != nil {
			return none, err
		} else if row == nil || !v.Now.Before(row.ExpiresAt) {
			return none, errSignedOut
		}
		who, digest, err := t.named(v, row.Token)
		if err != nil {
			return none, err
		} else if !hmac.Equal([]byte(row.Proof), []byte(derive(secret, digest))) { // the name may be a newer token's
			return none, errSignedOut
		}
		return Session{Caller: who, FormKey: derive(secret, "form"), Now: v.Now}, nil
	})
}

// named returns the caller that has a name now, and the digest of its token.
func (t *Tokens) named(v *store.View, name string) (_ Caller, digest string, _ error) {
	if name == Admin.Name {
		return Admin, t.admin, nil
	}
	row, err := v.Token(name)
	if err != nil {
		return Caller{}, "", err
	} else if row == nil || row.Expired(v.Now) {
		return Caller{}, "", errSignedOut
	}
	token, err := decode(row)
	return callerOf(token.Grant), row.Digest, err
}

// SignOut ends a session, on all nodes.
func (t *Tokens) SignOut(ctx context.Context, secret string) error {
	_, err := store.Write(ctx, t.store, func(tx *store.Tx) (any, error) { return nil, tx.DeleteSession(digestOf(secret)) })
	return err
}

// derive needs the session's secret, which is not stored. So a copy of the database is no help in guessing the admin token.
func derive(secret, from string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(from))
	return hex.EncodeToString(mac.Sum(nil))
}
