package console

import (
	"net/url"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/strict"
)

type auditQuery struct {
	client.AuditFilter
	Paging
}

func (c *console) auditPage(v *visit, in auditQuery) (page, error) {
	list, err := c.Recovery.Audit(v.ctx, v.who, in.AuditFilter, in.page())
	return page{template: "audit", Title: "Audit", Section: "/audit", Data: listed(v, list)}, err
}

// auditOf returns the newest entries about one thing, by the field of the filter that names it.
func (c *console) auditOf(v *visit, field, name string) (none excerpt[client.AuditEntry], _ error) {
	query := url.Values{field: {name}}
	filter, err := strict.DecodeValues[client.AuditFilter](query)
	if err != nil {
		return none, err
	}
	list, err := c.Recovery.Audit(v.ctx, v.who, filter, client.Page{Limit: rowsPerPanel})
	return excerptOf(list, withQuery("/audit", query)), err
}
