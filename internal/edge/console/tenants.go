package console

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
)

// busiestShown is how many of the tenants with the most live work are listed.
const busiestShown = 20

type tenantsQuery struct {
	Provider string `json:"provider,omitzero"`
	Tenant   string `json:"tenant,omitzero"`
	Paging
}

type tenantsView struct {
	listing[client.Tenant]
	// Searched says that the list is of all that match, and not of those in trouble.
	Searched bool
	Busiest  []client.Tenant
}

func (c *console) tenantsPage(v *visit, in tenantsQuery) (page, error) {
	searched := in.Tenant != "" || in.Provider != "" || v.who.Customer()
	list, err := c.Catalog.Tenants(v.ctx, v.who, client.TenantFilter{Provider: in.Provider, Tenant: in.Tenant, InTrouble: !searched}, in.page())
	view := tenantsView{listing: listed(v, list), Searched: searched}
	if !searched && err == nil {
		view.Busiest, err = c.Catalog.BusiestTenants(v.ctx, v.who, busiestShown)
	}
	return page{template: "tenants", Title: "Tenants", Section: "/tenants", Refresh: steady, Data: view}, err
}

type tenantView struct {
	client.Tenant
	Name    string
	Buttons []button
	Audit   excerpt[client.AuditEntry]
}

func (c *console) tenantPage(v *visit, ref client.TenantRef) (page, error) {
	t, err := c.Catalog.Tenant(v.ctx, v.who, ref)
	if err != nil {
		return page{}, err
	}
	audit, err := c.auditOf(v, "tenant", t.Tenant)
	view := tenantView{Tenant: t, Name: t.Tenant, Audit: audit, Buttons: c.buttons(v, t.Provider+"/"+t.Tenant,
		offer{"tenant/probe", !t.Paused && (t.State == client.ProviderDown || !t.PausedUntil.IsZero())},
		offer{"tenant/reset", t.State != client.ProviderHealthy || t.Recovering},
		offer{"tenant/pause", !t.Paused}, offer{"tenant/resume", t.Paused})}
	return page{template: "tenant", Title: "Tenant " + t.Tenant, Section: "/tenants", Refresh: steady, Data: view}, err
}

// tenantsInTrouble puts those that are down first.
func (c *console) tenantsInTrouble(v *visit) (excerpt[client.Tenant], error) {
	list, err := c.Catalog.Tenants(v.ctx, v.who, client.TenantFilter{InTrouble: true}, client.Page{Limit: rowsPerPanel})
	slices.SortStableFunc(list.Items, func(a, b client.Tenant) int { return cmp.Compare(a.State, b.State) })
	return excerptOf(list, "/tenants"), err
}

// tenantNamed reads what an action is done to: a provider's name, which has no slash, and after one the tenant's.
func tenantNamed(name string) (ref client.TenantRef) {
	ref.Provider, ref.Tenant, _ = strings.Cut(name, "/")
	return ref
}

func (c *console) tenantActions() []*action {
	steer := func(verb, label string, primary bool) *action {
		call := func(ctx context.Context, who auth.Caller, name, reason string) (client.Tenant, error) {
			return c.Catalog.SteerTenant(ctx, who, verb, client.TenantAction{TenantRef: tenantNamed(name), Action: client.Action{Reason: reason}})
		}
		return plain(action{route: "tenant/" + verb, label: label, primary: primary, unlimited: true, home: tenantHome, prepare: c.prepareTenant}, call,
			func(_ *visit, t client.Tenant) string { return t.Effect })
	}
	return []*action{
		steer("pause", "Pause", false),
		steer("resume", "Resume", true),
		steer("probe", "Probe now", true),
		steer("reset", "Reset", false),
	}
}

func tenantHome(name string) string {
	ref := tenantNamed(name)
	return link("/tenant", "provider", ref.Provider, "tenant", ref.Tenant)
}

func (c *console) prepareTenant(v *visit, f *form) error {
	t, err := c.Catalog.Tenant(v.ctx, v.who, tenantNamed(v.name))
	f.Subject = t.Tenant + " at provider " + t.Provider
	f.showPaused("tenant", t.Paused)
	return err
}
