package client

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// The answers that every delivery is in are read by hand, in a fifth of the time of encoding/json, which goes over each byte twice.
// That works only for what a server usually writes. It gives up at anything else, such as a space, an escape or an unknown field.

// readQuickly reports whether it has filled answer. If not, that is as it was.
func readQuickly(data []byte, answer any) bool {
	s := &scan{rest: data}
	switch a := answer.(type) {
	case *Leases:
		return keepIfWhole(s, a, s.leases())
	case *Results[PublishResult]:
		return keepIfWhole(s, a, results(s, s.published))
	case *Results[Settled]:
		return keepIfWhole(s, a, results(s, s.settled))
	}
	return false
}

func keepIfWhole[T any](s *scan, answer *T, read T) bool {
	if s.expect("}"); s.failed || len(bytes.TrimSpace(s.rest)) > 0 {
		return false
	}
	*answer = read
	return true
}

func results[T any](s *scan, members func(*T)) Results[T] {
	s.expect(`{"items":`)
	return Results[T]{Items: objects(s, []T{}, members)}
}

// objects reads a JSON list, and appends its objects to list.
func objects[T any](s *scan, list []T, members func(*T)) []T {
	for s.expect("["); s.skip("{"); s.skip(",") {
		list = append(list, *new(T))
		members(&list[len(list)-1])
		s.expect("}")
	}
	s.expect("]")
	return list
}

func (s *scan) published(r *PublishResult) {
	r.Published = &Published{ID: s.textAfter(`"id":`)}
	s.expect(`,"duplicate":false,"deliveries":`)
	r.Deliveries = objects(s, []DeliveryRef{}, func(d *DeliveryRef) { d.ID, d.Queue = s.textAfter(`"id":`), s.textAfter(`,"queue":`) })
}

func (s *scan) settled(r *Settled) { r.State = State(s.textAfter(`"state":`)) }

func (s *scan) leases() (l Leases) {
	room := min(bytes.Count(s.rest, []byte(`{"receipt":`)), mostItems)
	s.expect(`{"items":`)
	l.Items = objects(s, make([]Lease, 0, room), func(lease *Lease) {
		for more := true; more; more = s.skip(",") {
			s.member(lease)
		}
	})
	if s.skip(`,"now":`) {
		s.time(&l.Now)
	}
	return l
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

// scan is a place in compact JSON. Once it has failed, it is at the end.
type scan struct {
	rest   []byte
	failed bool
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

func (s *scan) textAfter(token string) string {
	s.expect(token)
	return string(s.text())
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
	depth := 0
	for i := 0; i < len(s.rest); i++ {
		switch c := s.rest[i]; {
		case c == '"':
			i += 1 + closingQuote(s.rest[i+1:])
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

// closingQuote returns where a string ends that has begun before text, or else the length of that.
func closingQuote(text []byte) int {
	for at := 0; ; at++ {
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			return len(text)
		}
		at += next
		if backslashes := at - len(bytes.TrimRight(text[:at], `\`)); backslashes%2 == 0 {
			return at
		}
	}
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
