package store

import (
	"cmp"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// portable is a delivery as a Row has it.
type portable struct {
	*Delivery
	errorDigest int64
	history     string
}

// fields are in the order of tableOfDeliveries.
func (p *portable) fields() []any {
	return []any{
		(*int64)(&p.ID), &p.Queue, &p.eventRow, &p.EventID, &p.Entity, &p.FirstSeenAt,
		(*string)(&p.State), &p.Attempts, &p.Redrives, &p.Budget.Since, &p.Budget.Spent, &p.Budget.Throttles,
		&p.Class, &p.Error, &p.MaybeSent, (*string)(&p.Reason), (*string)(&p.Noted), &p.Fenced,
		&p.FirstAttemptAt, &p.DueAt, &p.LeaseUntil, &p.Deadline, &p.FinishedAt, &p.RequestID, &p.ReleasedBy,
		&p.Corrected, &p.Rekeys, &p.Erased, &p.AutoRedrives, &p.Yields, &p.errorDigest,
		&p.OrderKey, &p.Blocked, &p.HoldsKey, &p.DebounceKey, &p.SeriesFrom, &p.SupersededBy, &p.history, &p.Restored,
		&p.Tenant, &p.Priority, &p.Progress, &p.HasResult, &p.ResultError, &p.ReplaceKey, &p.RescheduledAt, &p.Own,
		&p.Stack, &p.Corrections, &p.CorrectedBy, &p.ByHand, &p.Views, &p.Viewer, &p.HiddenUntil,
	}
}

// deliveryTableOf returns nil unless t has deliveries.
func deliveryTableOf(t *Table) *deliveryTable {
	for _, table := range deliveryTables {
		if table.name == t.Name {
			return table
		}
	}
	return nil
}

// renewErrorDigest replaces that of version 1, which was of the error alone, so that a store's export is the same before and after its upgrade.
func (t *Table) renewErrorDigest(row Row) {
	if deliveryTableOf(t) == nil {
		return
	}
	text := func(column string) string { return *row[t.index(column)].(*string) }
	row[t.index("error_digest")] = new(errorDigestOf(&delivery.Delivery{State: delivery.State(text("state")), Class: text("class"), Error: text("error")}))
}

func portableRow(d *Delivery) (Row, error) {
	history, err := encodeHistory(d.History)
	p := &portable{d, errorDigestOf(&d.Delivery), cmp.Or(d.badHistory, history)}
	row := p.fields()
	for i, field := range row {
		if n, ok := field.(*int); ok {
			row[i] = new(int64(*n))
		}
	}
	return row, err
}

// deliveryOf keeps a history that it cannot read as it is, for a check to name and a person to mend.
func deliveryOf(row Row) *Delivery {
	p := &portable{Delivery: &Delivery{}}
	for i, field := range p.fields() {
		switch to := field.(type) {
		case *int:
			*to = int(*row[i].(*int64))
		case *int64:
			*to = *row[i].(*int64)
		case *string:
			*to = *row[i].(*string)
		case *bool:
			*to = *row[i].(*bool)
		case *time.Time:
			*to = *row[i].(*time.Time)
		}
	}
	var err error
	if p.History, err = decodeHistory([]byte(p.history)); err != nil {
		p.badHistory = cmp.Or(p.history, unreadable)
	}
	return p.Delivery
}

// unreadable stands for a history of which nothing is left.
const unreadable = "unreadable"
