package auth

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store"
)

// Create makes a token. Its secret is in this answer, and nowhere else. A caller with
// limits makes none, since it could make one without.
func (t *Tokens) Create(ctx context.Context, who Caller, grant client.Grant) (client.NewToken, error) {
	if err := cmp.Or(who.NeedsEverything(), checkGrant(grant)); err != nil {
		return client.NewToken{}, err
	}
	encoded, err := json.Marshal(grant)
	if err != nil {
		return client.NewToken{}, err
	}
	secret := newSecret()
	token, err := store.Write(ctx, t.store, func(tx *store.Tx) (none client.Token, err error) {
		if err := freeName(tx, grant.Name); err != nil {
			return none, err
		}
		row := &store.Token{Name: grant.Name, Digest: digestOf(secret), Grant: encoded, CreatedBy: who.Name, CreatedAt: tx.Now}
		if grant.ExpiresIn > 0 {
			row.ExpiresAt = tx.Now.Add(grant.ExpiresIn.Std())
		}
		if err := tx.AddToken(row); err != nil {
			return none, err
		}
		return audit(tx, row, store.AuditEntry{Actor: who.Name, Action: "create", Result: "created"})
	})
	return client.NewToken{Token: token, Secret: secret}, err
}

// freeName takes a name from a token that has expired.
func freeName(tx *store.Tx, name string) error {
	taken, err := tx.Token(name)
	if taken == nil {
		return err
	} else if !taken.Expired(tx.Now) {
		return refuse.Invalid("name", "is that of another token; revoke that one first, or choose another")
	}
	return tx.DeleteToken(name)
}

func checkTenants(g client.Grant) error {
	err := refuse.UnlessFew("tenants", len(g.Tenants), limit.Reach)
	for i, tenant := range g.Tenants {
		field := fmt.Sprintf("tenants[%d]", i)
		if tenant == "" {
			err = cmp.Or(err, refuse.Invalid(field, "is empty"))
		}
		err = cmp.Or(err, refuse.UnlessID(field, tenant))
	}
	if len(g.Tenants) > 0 && (slices.Contains(g.Scopes, client.ScopeWork) || slices.Contains(g.Scopes, client.ScopeAdmin)) {
		err = cmp.Or(err, refuse.Invalid("tenants", "cannot go with the scopes work and admin, which concern whole queues"))
	}
	return err
}

func checkGrant(g client.Grant) error {
	for _, reserved := range []Caller{Admin, Config, Server} {
		if strings.EqualFold(g.Name, reserved.Name) {
			return refuse.Invalid("name", "is kept for an actor of the server's own; choose another")
		}
	}
	err := cmp.Or(refuse.UnlessName("name", g.Name), refuse.UnlessFew("queues", len(g.Queues), limit.Reach), topic.CheckPatterns(g.Topics),
		checkTenants(g), refuse.UnlessWithin("expires_in", g.ExpiresIn, 0, limit.MaxRetention))
	for i := 0; i < len(g.Queues) && err == nil; i++ {
		err = refuse.UnlessName(fmt.Sprintf("queues[%d]", i), g.Queues[i])
	}
	// Such a token would reach no queue, which is never what was meant.
	if len(g.Topics) > 0 && len(g.Queues) == 0 && slices.ContainsFunc(g.Scopes, func(s client.Scope) bool { return s != client.ScopePublish }) {
		err = cmp.Or(err, refuse.Invalid("queues", "is required: topics limit publishing, and the other scopes are limited by queues"))
	}
	return err
}

// Revoke ends a token: on this node at once, and on the others within trustFor.
func (t *Tokens) Revoke(ctx context.Context, who Caller, name, reason string) (client.Token, error) {
	reason, err := refuse.UnlessReason(reason)
	if err := cmp.Or(who.NeedsEverything(), err); err != nil {
		return client.Token{}, err
	}
	defer t.trusted.Store(&sync.Map{})
	return store.Write(ctx, t.store, func(tx *store.Tx) (none client.Token, err error) {
		row, err := tx.Token(name)
		if row == nil {
			return none, cmp.Or(err, refuse.NotFound("token", name,
				"token/list shows those that there are, and the admin token ends when the server is started with another"))
		}
		if err := tx.DeleteToken(name); err != nil {
			return none, err
		}
		return audit(tx, row, store.AuditEntry{Actor: who.Name, Action: "revoke", Reason: reason, Result: "revoked"})
	})
}

// List returns a page of tokens, by name.
func (t *Tokens) List(ctx context.Context, who Caller, page client.Page) (list client.List[client.Token], err error) {
	if err := who.NeedsEverything(); err != nil {
		return list, err
	}
	found, err := store.Read(ctx, t.store, func(v *store.View) (store.Listing[store.Token], error) { return v.Tokens(store.Page(page)) })
	list = client.List[client.Token]{Items: make([]client.Token, len(found.Rows)), NextCursor: found.Next}
	for i := 0; i < len(found.Rows) && err == nil; i++ {
		list.Items[i], err = decode(&found.Rows[i])
	}
	return list, err
}

// audit records an entry about a token, with what it was granted, and returns the token.
func audit(tx *store.Tx, row *store.Token, entry store.AuditEntry) (client.Token, error) {
	token, err := decode(row)
	if err != nil {
		return token, err
	}
	entry.Token = token.Name
	entry.Detail = fmt.Sprintf("scopes %v on %s", token.Scopes, cmp.Or(callerOf(token.Grant).limits(), "all queues"))
	if token.Rate != (client.Rate{}) {
		entry.Detail += " at " + token.Rate.String()
	}
	if token.ExpiresIn > 0 {
		entry.Detail += " for " + token.ExpiresIn.String()
	}
	return token, tx.Audit(entry)
}

func decode(row *store.Token) (client.Token, error) {
	token := client.Token{CreatedBy: row.CreatedBy, CreatedAt: client.Time(row.CreatedAt), ExpiresAt: client.Time(row.ExpiresAt)}
	if err := json.Unmarshal(row.Grant, &token.Grant); err != nil {
		return token, fmt.Errorf("the stored grant of token %s: %w", row.Name, err)
	}
	return token, nil
}
