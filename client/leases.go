package client

import (
	"encoding/json"
	"strconv"
)

// MarshalJSON writes the leases with their payloads' bytes unchanged.
func (l Leases) MarshalJSON() ([]byte, error) {
	const besidesPayload = 384
	size := besidesPayload
	for i := range l.Items {
		size += len(l.Items[i].Payload) + besidesPayload
	}
	data := append(make(members, 0, size), `{"items":[`...)
	for i := range l.Items {
		data = l.Items[i].appendJSON(data.next())
	}
	return append(append(data, ']').time("now", l.Now), '}'), nil
}

// appendJSON is written out, since a server does this for every delivery.
func (l *Lease) appendJSON(m members) members {
	m = append(m, '{').text("receipt", l.Receipt).text("delivery_id", l.DeliveryID).text("event_id", l.EventID).text("queue", l.Queue)
	m = m.text("topic", l.Topic).text("key", l.Key).text("entity", l.Entity).text("tenant", l.Tenant)
	m = m.text("traceparent", l.Traceparent).text("tracestate", l.Tracestate)
	m = m.time("deadline", l.Deadline).time("lease_until", l.LeaseUntil).time("timeout_at", l.TimeoutAt)
	m = strconv.AppendInt(m.name("attempt"), int64(l.Attempt), 10)
	m = strconv.AppendBool(m.name("maybe_sent"), l.MaybeSent)
	if l.Priority != 0 {
		m = strconv.AppendInt(m.name("priority"), int64(l.Priority), 10)
	}
	if l.Corrected {
		m = append(m.name("corrected"), "true"...)
	}
	if l.Headers != nil {
		m = m.name("headers").encoded(l.Headers)
	}
	if len(l.Payload) > 0 {
		m = append(m.name("payload"), l.Payload...)
	}
	return append(m, '}')
}

// members is JSON that ends inside an object or a list. Text and times that are empty are left out.
type members []byte

func (m members) next() members {
	if last := m[len(m)-1]; last == '{' || last == '[' {
		return m
	}
	return append(m, ',')
}

func (m members) name(name string) members {
	return append(append(append(m.next(), '"'), name...), `":`...)
}

func (m members) encoded(text any) members {
	encoded, _ := json.Marshal(text) // text always encodes
	return append(m, encoded...)
}

func (m members) text(name, text string) members {
	switch {
	case text == "":
		return m
	case !isPlain(text):
		return m.name(name).encoded(text)
	}
	return append(append(append(m.name(name), '"'), text...), '"')
}

func (m members) time(name string, t Time) members {
	if t.IsZero() {
		return m
	}
	return append(t.appendText(append(m.name(name), '"')), '"')
}
