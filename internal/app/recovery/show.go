package recovery

import (
	"cmp"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/fair"
	"github.com/reknock/reknock/internal/store"
)

func showList[Row, Item any](found store.Listing[Row], show func(*Row) Item) client.List[Item] {
	list := client.List[Item]{Items: make([]Item, len(found.Rows)), NextCursor: found.Next}
	for i := range found.Rows {
		list.Items[i] = show(&found.Rows[i])
	}
	return list
}

func showSummaries(v *store.View, found store.Listing[store.Summary], who auth.Caller) (client.List[client.Delivery], error) {
	deliveries := make([]*store.Delivery, len(found.Rows))
	for i := range found.Rows {
		deliveries[i] = (*store.Delivery)(&found.Rows[i])
	}
	topics, err := v.Topics(deliveries...)
	return showList(found, func(s *store.Summary) client.Delivery {
		return showDelivery(&s.Delivery, topics.Of((*store.Delivery)(s)), who)
	}), err
}

func showDelivery(d *delivery.Delivery, topic string, who auth.Caller) client.Delivery {
	shown := client.Delivery{
		ID:              d.ID.String(),
		EventID:         d.EventID,
		Queue:           d.Queue,
		Topic:           topic,
		Key:             d.Key(),
		Revision:        d.Revision(),
		Entity:          d.Entity,
		Tenant:          d.Tenant,
		Priority:        cmp.Or(d.Priority, fair.Usual),
		OrderKey:        d.OrderKey,
		ReplaceKey:      d.ReplaceKey,
		Progress:        who.SeesJSON(d.Progress),
		HasResult:       d.HasResult,
		SupersededBy:    d.SupersededBy,
		State:           client.State(d.State),
		Attempts:        d.Attempts,
		Redrives:        d.Redrives,
		AutoRedrives:    d.AutoRedrives,
		Class:           d.Class,
		Error:           who.Sees(d.Error),
		MaybeSent:       d.MaybeSent,
		Restored:        d.Restored,
		Corrected:       d.Corrected,
		CorrectedByHand: d.Corrected && d.ByHand,
		Erased:          d.Erased,
		FirstSeenAt:     client.Time(d.FirstSeenAt),
		FirstAttemptAt:  client.Time(d.FirstAttemptAt),
		NextAttemptAt:   client.Time(d.NextAttemptAt()),
		Deadline:        client.Time(d.Deadline),
		FinishedAt:      client.Time(d.FinishedAt),
	}
	if d.CorrectedBy != "" {
		shown.CorrectionIDs = d.CorrectionIDs()
	}
	if d.State == delivery.Leased {
		shown.Noted = client.State(d.Noted)
	}
	if d.State == delivery.Dead {
		shown.DeadReason, shown.ErrorGroup = string(d.Reason), store.ErrorGroupOf(d).String()
	} else {
		shown.EndReason = string(d.Reason)
	}
	return shown
}

func showRecord(d *delivery.Delivery, topic string, who auth.Caller) client.DeliveryRecord {
	record := client.DeliveryRecord{Delivery: showDelivery(d, topic, who), Stack: who.Sees(d.Stack), History: make([]client.Attempt, len(d.History))}
	for i, a := range d.History {
		if a.Reply != "" && who.Has(client.ScopeReveal) { // a reply may quote the payload
			a.Error += ": " + a.Reply
		}
		record.History[i] = client.Attempt{
			Attempt:    a.Number,
			StartedAt:  client.Time(a.StartedAt),
			FinishedAt: client.Time(a.FinishedAt),
			Outcome:    client.Outcome(a.Outcome),
			Class:      a.Class,
			Error:      who.Sees(a.Error),
			Reason:     who.Sees(a.Reason),
			MaybeSent:  a.MaybeSent,
			LateAck:    a.LateAck,
		}
	}
	return record
}

func showGroup(g *store.Group, who auth.Caller, now time.Time) client.Group {
	shown := client.Group{
		Class: g.Class, Count: g.Count, MaybeSent: g.MaybeSent,
		OldestAge: client.Duration(max(now.Sub(g.Oldest), 0)), OldestAt: client.Time(g.Oldest), NewestAt: client.Time(g.Newest),
	}
	for _, e := range g.Errors {
		shown.Errors = append(shown.Errors, client.ErrorCount{Text: clean.Fold(who.Sees(e.Text)), Count: e.Count, DeliveryID: e.Example.String(), ErrorGroup: e.Group.String()})
	}
	return shown
}

func showAuditEntry(e *store.AuditEntry) client.AuditEntry {
	shown := client.AuditEntry{
		At: client.Time(e.At), Actor: e.Actor, Action: e.Action, Reason: e.Reason, Result: e.Result, Detail: e.Detail,
		Queue: e.Queue, EventID: e.EventID, RedriveID: e.RedriveID, Provider: e.Provider, Tenant: e.Tenant, Schedule: e.Schedule, Token: e.Token,
	}
	if e.DeliveryID != 0 {
		shown.DeliveryID, shown.Was, shown.Attempts = e.DeliveryID.String(), client.State(e.Was), new(e.Attempts)
	}
	if !e.DeadSince.IsZero() {
		shown.DeadFor = client.Duration(max(e.At.Sub(e.DeadSince), 0))
	}
	return shown
}
