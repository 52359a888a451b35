package client

import (
	"context"
	"iter"
	"net/url"
)

// Scope is a kind of call that a token may make.
type Scope string

// The scopes.
const (
	ScopePublish Scope = "publish" // publish events
	ScopeWork    Scope = "work"    // take and settle leases
	ScopeRead    Scope = "read"    // see records, and no payloads
	ScopeRetry   Scope = "retry"   // read, and replay or redrive the dead within their cap
	ScopeOperate Scope = "operate" // retry, and pause, cancel, correct, redrive, dismiss and erase
	ScopeReveal  Scope = "reveal"  // read, and see payloads and what providers replied
	ScopeAdmin   Scope = "admin"   // all of those, and queue settings and tokens
)

// Grant is what a token is called, and what it may do.
type Grant struct {
	Name      string   `json:"name" doc:"The actor in the audit trail. Letters, digits, '.', '_' and '-', up to 128."`
	Scopes    []Scope  `json:"scopes" minItems:"1" maxItems:"7" enum:"publish,work,read,retry,operate,reveal,admin" doc:"retry and reveal include read, operate includes retry, and admin includes all."`
	Queues    []string `json:"queues,omitzero" minItems:"1" doc:"The only queues that it reaches."`
	Topics    []string `json:"topics,omitzero" minItems:"1" doc:"Patterns of the only topics that it may publish on, whoever subscribes, or subscribe its queues to."`
	Tenants   []string `json:"tenants,omitzero" minItems:"1" doc:"The only tenants whose work it reaches. It learns nothing of any other. Not with the scopes work and admin."`
	ExpiresIn Duration `json:"expires_in,omitzero" pattern:"[1-9]" doc:"How long it is good, from when it is made. Default: until it is revoked."`
	Rate      Rate     `json:"rate,omitzero" doc:"The most calls on each node, such as 100/s. Each event of a batch counts, and settling never does. Default: no limit."`
}

// Token is a named token.
type Token struct {
	Grant
	CreatedBy string `json:"created_by"`
	CreatedAt Time   `json:"created_at" format:"date-time"`
	ExpiresAt Time   `json:"expires_at,omitzero" format:"date-time"`
}

// NewToken is a token with its secret, of which the server keeps only a digest.
type NewToken struct {
	Token
	Secret string `json:"secret" doc:"What to send as the bearer token. No other answer shows it."`
}

// CreateToken makes a token.
func (c *Client) CreateToken(ctx context.Context, grant Grant) (NewToken, error) {
	return post[NewToken](ctx, c, "token/create", grant)
}

// Tokens walks the named tokens, by name.
func (c *Client) Tokens(ctx context.Context) iter.Seq2[Token, error] {
	return all(func(page Page) (List[Token], error) { return get[List[Token]](ctx, c, "token/list", page) })
}

// RevokeToken ends a token, and frees its name.
func (c *Client) RevokeToken(ctx context.Context, name, reason string) (Token, error) {
	return post[Token](ctx, c, "token/revoke/"+url.PathEscape(name), Action{reason})
}
