// Package auth is the use case of telling who is calling.
package auth

import (
	"crypto/sha256"
	"crypto/subtle"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/refuse"
)

// adminActor is the admin token's name in the audit trail.
const adminActor = "admin"

// Tokens knows the tokens that may call the server.
type Tokens struct {
	admin [sha256.Size]byte
}

// New returns Tokens that admit one admin token.
func New(admin string) *Tokens {
	return &Tokens{admin: sha256.Sum256([]byte(admin))}
}

// Authenticate returns the actor whose token this is, or a refusal.
func (t *Tokens) Authenticate(token string) (actor string, err error) {
	if token == "" {
		return "", refuse.With(client.CodeUnauthenticated, "no token was given; send the header Authorization: Bearer TOKEN")
	}
	// Digests are of equal length, so the comparison tells nothing of the token's.
	if digest := sha256.Sum256([]byte(token)); subtle.ConstantTimeCompare(digest[:], t.admin[:]) != 1 {
		return "", refuse.With(client.CodeUnauthenticated,
			"the token is not this server's; use its REKNOCK_TOKEN, or the token file that it logs at start")
	}
	return adminActor, nil
}
