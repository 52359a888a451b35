package rabbitmq

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/internal/edge/connector"
)

// shapes makes values of every type that a header can have, using up a byte for each.
type shapes struct {
	choices []byte
	text    string
	n       int64
}

func (s *shapes) next() any {
	if len(s.choices) == 0 {
		return nil
	}
	n := s.n
	plain := []any{
		nil, n%2 == 0, int8(n), int16(n), int32(n), n, uint8(n), uint16(n), uint32(n), math.Float32frombits(uint32(n)), math.Float64frombits(uint64(n)),
		amqp.Decimal{Scale: uint8(n >> 32), Value: int32(n)},
		time.Unix(n, 0), s.text, []byte(s.text),
		[]any{},
		amqp.Table{},
	}
	choice := int(s.choices[0]) % (len(plain) + 2)
	switch s.choices = s.choices[1:]; choice - len(plain) {
	case 0:
		return []any{s.next(), s.next()}
	case 1:
		return amqp.Table{"a": s.next(), "": s.next()}
	}
	return plain[choice]
}

func decode(data []byte) (amqp.Publishing, *string, error) {
	var a attributes
	err := connector.Outgoing{Attributes: data}.ReadAttributes(&a)
	return a.publishing(), a.RoutingKey, err
}

// typed writes a value with the type of each part. Unlike DeepEqual, it finds a NaN equal to itself.
func typed(value any) string {
	switch v := value.(type) {
	case []any:
		var items []string
		for _, item := range v {
			items = append(items, typed(item))
		}
		return fmt.Sprintf("%q", items)
	case amqp.Table:
		fields := map[string]string{}
		for name, item := range v {
			fields[name] = typed(item)
		}
		return fmt.Sprint(fields)
	}
	return fmt.Sprintf("%T(%[1]v)", value)
}

func FuzzPropertiesComeBackWithTheirTypes(f *testing.F) {
	for choice := range byte(19) {
		f.Add([]byte{choice, 13, 12}, "name", "\xff", int64(-1))
	}
	f.Add([]byte{18, 17, 5}, "\xff", "", int64(math.MinInt64))
	f.Fuzz(func(t *testing.T, choices []byte, name, text string, n int64) {
		s := shapes{choices[:min(len(choices), 12)], text, n}
		want := amqp.Publishing{Headers: amqp.Table{name: s.next()}, Type: name, MessageId: text, CorrelationId: text, Priority: uint8(n), Timestamp: time.Unix(n, 0)}
		data, err := encode(want, &name)
		if (err == nil) != utf8.ValidString(name) {
			t.Fatalf("%+v gives %v", want, err)
		} else if err != nil {
			return
		}
		got, key, err := decode(data)
		if err != nil || *key != name || typed(got.Headers) != typed(want.Headers) || !got.Timestamp.Equal(want.Timestamp) ||
			got.Type != name || got.MessageId != text || got.CorrelationId != text || got.Priority != want.Priority {
			t.Errorf("%+v is kept as %s, and comes back as %+v, %v", want, data, got, err)
		}
	})
}

func FuzzADeathIsTheLatestThatIsNoExpiry(f *testing.F) {
	f.Add("expired rejected maxlen", []byte{17, 13})
	f.Add("expired ? expired", []byte{5})
	f.Add("?", []byte{18})
	f.Fuzz(func(t *testing.T, reasons string, choices []byte) {
		s := shapes{choices[:min(len(choices), 12)], "text", 1}
		var entries []any
		var origin, class string
		for i, reason := range strings.Fields(reasons) {
			if reason == "?" { // a publisher may write the header itself
				entries = append(entries, "no table")
				continue
			}
			entries = append(entries, amqp.Table{"reason": reason, "queue": fmt.Sprint(i), "count": s.next(), "time": s.next(), "routing-keys": s.next()})
			if class == "" || class == "expired" && reason != "expired" {
				origin, class = fmt.Sprint(i), reason
			}
		}
		m := deadLetter(&amqp.Delivery{Headers: amqp.Table{"x-death": entries, "x-first-death-queue": "q", "CC": "q", "kept": true}})
		if m.Unfit != "" || m.Death.Origin != origin || m.Death.Class != class {
			t.Fatalf("%v reads as %+v", entries, m)
		}
		if again, _, err := decode(m.Attributes); err != nil || typed(again.Headers) != typed(amqp.Table{"kept": true}) {
			t.Errorf("a redrive would have the headers %v, %v", again.Headers, err)
		}
	})
}
