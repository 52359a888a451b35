// Package auth is the use case of tokens: making them, and telling who is calling and what they may do.
package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

const secretPrefix = "rk_"

// trustFor is how long a token is taken on trust once it has been looked up, and so how
// long it outlives being revoked on another node. Without it each call would cost a read.
const trustFor = time.Second

// Tokens knows the tokens that may call the server.
type Tokens struct {
	store *store.Store
	admin string // the digest of the admin token
	// trusted maps digests to their trust. A revoke replaces it, so that a lookup
	// which was under way then puts its answer where nobody looks.
	trusted atomic.Pointer[sync.Map]
	meters  sync.Map // by digest
	lookUps atomic.Int64
}

type trust struct {
	caller Caller
	until  time.Time
}

// New returns the tokens of s, and one admin token besides.
func New(s *store.Store, admin string) *Tokens {
	t := &Tokens{store: s, admin: digestOf(admin)}
	t.trusted.Store(&sync.Map{})
	return t
}

func newSecret() string { return secretPrefix + rand.Text() }

// digestOf needs no salt and no stretching: a secret that is stored has 128 random bits.
func digestOf(secret string) string {
	digest := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(digest[:])
}

var errUnknown = refuse.With(client.CodeUnauthenticated, "the token is not this server's, has expired, or has been revoked; "+
	"use one from token/create, the server's REKNOCK_TOKEN, or the token file that it logs at start")

// Authenticate returns the caller whose secret this is, or a refusal.
func (t *Tokens) Authenticate(ctx context.Context, secret string) (Caller, error) {
	switch digest := digestOf(secret); {
	case secret == "":
		return Caller{}, refuse.With(client.CodeUnauthenticated, "no token was given; send the header Authorization: Bearer TOKEN")
	// Digests are of equal length, so the comparison tells nothing of the token's.
	case subtle.ConstantTimeCompare([]byte(digest), []byte(t.admin)) == 1:
		return Admin, nil
	case strings.HasPrefix(secret, secretPrefix):
		return t.lookUp(ctx, digest)
	}
	return Caller{}, errUnknown
}

func trustedIn(trusted *sync.Map, digest string) (_ Caller, ok bool) {
	known, ok := trusted.Load(digest)
	if !ok || !time.Now().Before(known.(trust).until) {
		return Caller{}, false
	}
	return known.(trust).caller, true
}

// liveToken refuses one that is unknown or has expired.
func liveToken(v *store.View, digest string) (*store.Token, error) {
	row, err := v.TokenWithDigest(digest)
	if row == nil || row.Expired(v.Now) {
		return nil, cmp.Or(err, errUnknown)
	}
	return row, nil
}

func (t *Tokens) lookUp(ctx context.Context, digest string) (Caller, error) {
	trusted, now := t.trusted.Load(), time.Now()
	if caller, ok := trustedIn(trusted, digest); ok {
		return caller, nil
	}
	var left time.Duration
	row, err := store.ReadBriefly(ctx, t.store, func(v *store.View) (*store.Token, error) {
		row, err := liveToken(v, digest)
		if err != nil {
			return nil, err
		}
		left = cmp.Or(row.ExpiresAt, v.Now.Add(trustFor)).Sub(v.Now)
		return row, nil
	})
	if err != nil {
		return Caller{}, err
	}
	token, err := decode(row)
	if err != nil {
		return Caller{}, err
	}
	caller := callerOf(token.Grant)
	if token.Rate != (client.Rate{}) {
		shared, _ := t.meters.LoadOrStore(digest, &meter{rate: token.Rate})
		caller.meter = shared.(*meter)
	}
	caller.digest, caller.trusted = digest, func() bool {
		_, ok := trustedIn(t.trusted.Load(), digest)
		return ok
	}
	trusted.Store(digest, trust{caller, now.Add(min(left, trustFor))})
	t.tidy(now)
	return caller, nil
}

// tidy now and then lets go of the tokens that are not in use, since customers' may be made by the thousand.
func (t *Tokens) tidy(now time.Time) {
	const every = 4096
	if t.lookUps.Add(1)%every != 0 {
		return
	}
	trusted := t.trusted.Load()
	trusted.Range(func(digest, known any) bool {
		if last := known.(trust); now.Sub(last.until) > time.Minute && last.caller.meter.add(0, false) <= 0 {
			trusted.Delete(digest)
			t.meters.Delete(digest)
		}
		return true
	})
}
