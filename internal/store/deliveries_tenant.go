package store

import (
	"cmp"
	"slices"
)

// idBlock is the first column of finished_by_tenant, which so has a tenant's deliveries in one run for each block of ids.
const idBlock = "id / 4096"

// selectIDBlocks hops through that index from one block to the next.
const selectIDBlocks = `WITH RECURSIVE blocks (n) AS (
		SELECT (SELECT ` + idBlock + ` FROM finished WHERE tenant <> '' ORDER BY 1 LIMIT 1)
		UNION ALL SELECT (SELECT ` + idBlock + ` FROM finished WHERE tenant <> '' AND ` + idBlock + ` > n ORDER BY 1 LIMIT 1) FROM blocks WHERE n IS NOT NULL
	) SELECT n FROM blocks WHERE n IS NOT NULL`

// findOfTenants is Find by the indexes of tenants. It reads a page of each tenant from each table, and merges them.
func (v *View) findOfTenants(f Filter, p Page) (Listing[Summary], error) {
	var rows []Summary
	for _, tenant := range slices.Compact(slices.Sorted(slices.Values(f.Tenants))) {
		f.Tenants = []string{tenant}
		for _, table := range deliveryTables {
			found, err := v.findOfTenant(table, f, p)
			if err != nil {
				return Listing[Summary]{}, err
			}
			rows = append(rows, found...)
		}
		slices.SortFunc(rows, func(a, b Summary) int { return cmp.Compare(b.ID, a.ID) })
		rows = rows[:min(len(rows), p.size()+1)]
	}
	return deliveriesNewestFirst.cut(rows, p, nil)
}

func (v *View) findOfTenant(table *deliveryTable, f Filter, p Page) ([]Summary, error) {
	w, err := v.where(f)
	if err := cmp.Or(err, deliveriesNewestFirst.resume(&w, p)); err != nil || f.State != "" && tableOf(f.State) != table {
		return nil, err
	}
	if table == finished {
		w.and(idBlock + " " + v.conn.AmongRows(selectIDBlocks))
		return v.summaries(selectFrom("finished"+v.conn.Via("finished_by_tenant", true), deliveryColumns)+w.String()+
			` ORDER BY `+idBlock+` DESC, id DESC LIMIT `+w.param(p.size()+1), w.args)
	}
	// "+ 0" keeps a planner from walking along all ids.
	newest := `SELECT id FROM live` + v.conn.Via("live_by_flow", false) + w.String() + ` ORDER BY id + 0 DESC LIMIT ` + w.param(p.size()+1)
	return v.summaries(live.selectWith(`WHERE id `+v.conn.AmongRows(newest)), w.args)
}
