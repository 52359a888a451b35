package client

import (
	"bytes"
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

// readQuickly reads leases as a server writes them, in a fifth of the time of encoding/json, which goes
// over each byte twice. It gives up at anything else, such as a space, an escape or an unknown field.
func (l *Leases) readQuickly(data []byte) bool {
	s := scan{rest: data}
	read := Leases{Items: make([]Lease, 0, min(bytes.Count(data, []byte(`{"receipt":`)), mostItems))}
	for s.expect(`{"items":[`); s.skip("{"); s.skip(",") {
		read.Items = append(read.Items, Lease{})
		for more := true; more; more = s.skip(",") {
			s.member(&read.Items[len(read.Items)-1])
		}
		s.expect("}")
	}
	if s.expect("]"); s.skip(`,"now":`) {
		s.time(&read.Now)
	}
	if s.expect("}"); s.failed || len(bytes.TrimSpace(s.rest)) > 0 {
		return false
	}
	*l = read
	return true
}

// scan is a place in compact JSON. Once it has failed, it is at the end.
type scan struct {
	rest   []byte
	failed bool
}

func (s *scan) member(l *Lease) {
	name := s.text()
	s.expect(":")
	if field := l.textField(name); field != nil {
		*field = string(s.text())
		return
	}
	switch string(name) {
	case "payload":
		l.Payload = bytes.Clone(s.value()) // or one that a handler keeps would keep the whole answer
	case "headers":
		s.require(json.Unmarshal(s.value(), &l.Headers) == nil)
	case "attempt":
		l.Attempt = s.number()
	case "priority":
		l.Priority = s.number()
	case "lease_until":
		s.time(&l.LeaseUntil)
	case "timeout_at":
		s.time(&l.TimeoutAt)
	case "deadline":
		s.time(&l.Deadline)
	case "maybe_sent":
		l.MaybeSent = s.bool()
	case "corrected":
		l.Corrected = s.bool()
	default:
		s.require(false)
	}
}

func (l *Lease) textField(name []byte) *string {
	switch string(name) {
	case "receipt":
		return &l.Receipt
	case "delivery_id":
		return &l.DeliveryID
	case "event_id":
		return &l.EventID
	case "queue":
		return &l.Queue
	case "topic":
		return &l.Topic
	case "key":
		return &l.Key
	case "entity":
		return &l.Entity
	case "tenant":
		return &l.Tenant
	case "traceparent":
		return &l.Traceparent
	case "tracestate":
		return &l.Tracestate
	}
	return nil
}

func (s *scan) require(ok bool) {
	if !ok {
		*s = scan{failed: true}
	}
}

func (s *scan) skip(token string) (found bool) {
	s.rest, found = bytes.CutPrefix(s.rest, []byte(token))
	return found
}

func (s *scan) expect(token string) { s.require(s.skip(token)) }

func (s *scan) text() []byte {
	s.expect(`"`)
	text, rest, closed := bytes.Cut(s.rest, []byte(`"`))
	s.rest = rest
	s.require(closed && isPlain(text))
	return text
}

func (s *scan) time(t *Time) { s.require(t.UnmarshalText(s.text()) == nil) }

func (s *scan) number() int {
	n, err := strconv.Atoi(string(s.value()))
	s.require(err == nil)
	return n
}

func (s *scan) bool() bool {
	if s.skip("true") {
		return true
	}
	s.expect("false")
	return false
}

// value finds the end of any member's value. That it is JSON was checked when it was published.
func (s *scan) value() []byte {
	depth, quoted := 0, false
	for i := 0; i < len(s.rest); i++ {
		switch c := s.rest[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case depth == 0 && (c == ',' || c == '}'):
			value := s.rest[:i]
			s.rest = s.rest[i:]
			return bytes.TrimSpace(value)
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	s.require(false)
	return nil
}

// isPlain reports whether a text is the same inside a JSON string.
func isPlain[Text string | []byte](text Text) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}
