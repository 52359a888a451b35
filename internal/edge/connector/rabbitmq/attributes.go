package rabbitmq

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	amqp "github.com/rabbitmq/amqp091-go"
)

// attributes is how a message's properties are stored. Its tags, and those of field, are the stored format.
type attributes struct {
	ContentType     string  `json:"content_type,omitzero"`
	ContentEncoding string  `json:"content_encoding,omitzero"`
	Priority        uint8   `json:"priority,omitzero"`
	CorrelationID   []byte  `json:"correlation_id,omitempty"`
	ReplyTo         string  `json:"reply_to,omitzero"`
	Expiration      string  `json:"expiration,omitzero"`
	MessageID       []byte  `json:"message_id,omitempty"`
	Timestamp       *int64  `json:"timestamp,omitzero"`
	Type            string  `json:"type,omitzero"`
	UserID          string  `json:"user_id,omitzero"`
	AppID           string  `json:"app_id,omitzero"`
	Headers         field   `json:"headers"`
	RoutingKey      *string `json:"routing_key,omitzero"`
}

func encode(p amqp.Publishing, routingKey *string) ([]byte, error) {
	a := attributes{
		p.ContentType, p.ContentEncoding, p.Priority, []byte(p.CorrelationId), p.ReplyTo, p.Expiration, []byte(p.MessageId),
		nil, p.Type, p.UserId, p.AppId, fieldOf(p.Headers), routingKey,
	}
	if !p.Timestamp.IsZero() {
		a.Timestamp = new(p.Timestamp.Unix())
	}
	data, err := json.Marshal(a)
	if err != nil {
		return nil, errors.New("a name or a property is not UTF-8")
	}
	return data, nil
}

func (a attributes) publishing() amqp.Publishing {
	p := amqp.Publishing{
		ContentType: a.ContentType, ContentEncoding: a.ContentEncoding, Priority: a.Priority, CorrelationId: string(a.CorrelationID), ReplyTo: a.ReplyTo,
		Expiration: a.Expiration, MessageId: string(a.MessageID), Type: a.Type, UserId: a.UserID, AppId: a.AppID, Headers: a.Headers.table(),
	}
	if a.Timestamp != nil {
		p.Timestamp = time.Unix(*a.Timestamp, 0)
	}
	return p
}

// field is a value of a header with its type, which a consumer in Java or C# depends on. A float is kept as its bits.
type field struct {
	Type   string           `json:"t"`
	Number int64            `json:"n,omitzero,string"`
	Scale  uint8            `json:"scale,omitzero"`
	Bytes  []byte           `json:"bytes,omitempty"`
	Items  []field          `json:"items,omitempty"`
	Fields map[string]field `json:"fields,omitempty"`
}

func fieldOf(value any) field {
	switch v := value.(type) {
	case bool:
		return field{Type: fmt.Sprint(v)}
	case int8, int16, int32, int64:
		return field{Type: fmt.Sprintf("%T", v), Number: reflect.ValueOf(v).Int()}
	case uint8, uint16, uint32:
		return field{Type: fmt.Sprintf("%T", v), Number: int64(reflect.ValueOf(v).Uint())}
	case float32:
		return field{Type: "float32", Number: int64(math.Float32bits(v))}
	case float64:
		return field{Type: "float64", Number: int64(math.Float64bits(v))}
	case amqp.Decimal:
		return field{Type: "decimal", Number: int64(v.Value), Scale: v.Scale}
	case time.Time:
		return field{Type: "time", Number: v.Unix()}
	case string:
		return field{Type: "string", Bytes: []byte(v)}
	case []byte:
		return field{Type: "bytes", Bytes: v}
	case []any:
		f := field{Type: "array"}
		for _, item := range v {
			f.Items = append(f.Items, fieldOf(item))
		}
		return f
	case amqp.Table:
		f := field{Type: "table", Fields: map[string]field{}}
		for name, item := range v {
			f.Fields[name] = fieldOf(item)
		}
		return f
	}
	return field{Type: "void"}
}

func (f field) value() any {
	switch n := f.Number; f.Type {
	case "array":
		items := make([]any, len(f.Items))
		for i, item := range f.Items {
			items[i] = item.value()
		}
		return items
	case "table":
		return f.table()
	default:
		return map[string]any{
			"true": true, "false": false, "string": string(f.Bytes), "bytes": append([]byte{}, f.Bytes...), "time": time.Unix(n, 0),
			"int8": int8(n), "int16": int16(n), "int32": int32(n), "int64": n, "uint8": uint8(n), "uint16": uint16(n), "uint32": uint32(n),
			"float32": math.Float32frombits(uint32(n)), "float64": math.Float64frombits(uint64(n)), "decimal": amqp.Decimal{Scale: f.Scale, Value: int32(n)},
		}[f.Type]
	}
}

func (f field) table() amqp.Table {
	table := amqp.Table{}
	for name, item := range f.Fields {
		table[name] = item.value()
	}
	return table
}
