package rabbitmq

import (
	"encoding/binary"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// fits reports whether the properties go into one frame, as they must. At a larger one RabbitMQ closes the connection, with all pushes on it.
func (c *conn) fits(p amqp.Publishing) bool {
	const fixed = frameAround + beforeFlags + 21 // the flags, the lengths of the texts, and the numbers
	texts := p.ContentType + p.ContentEncoding + p.CorrelationId + p.ReplyTo + p.Expiration + p.MessageId + p.Type + p.UserId + p.AppId
	return c.Config.FrameSize == 0 || fixed+len(texts)+wireSize(p.Headers)-1 <= c.Config.FrameSize
}

// wireSize counts a value with its type.
func wireSize(value any) int {
	size := 1 + 4
	switch v := value.(type) {
	case string:
		return size + len(v)
	case []byte:
		return size + len(v)
	case []any:
		for _, item := range v {
			size += wireSize(item)
		}
	case amqp.Table:
		for name, item := range v {
			size += 1 + len(name) + wireSize(item)
		}
	case nil:
		return 1
	case time.Time:
		return 1 + 8
	default:
		return 1 + binary.Size(v)
	}
	return size
}
