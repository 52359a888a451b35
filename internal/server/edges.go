package server

import (
	"cmp"
	"log/slog"
	"net/netip"

	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/connector/kafka"
	"github.com/reknock/reknock/internal/edge/connector/outbox"
	"github.com/reknock/reknock/internal/edge/connector/rabbitmq"
	"github.com/reknock/reknock/internal/edge/connector/redis"
	"github.com/reknock/reknock/internal/edge/connector/smtp"
	"github.com/reknock/reknock/internal/edge/connector/sqs"
	"github.com/reknock/reknock/internal/edge/connector/webhook"
	"github.com/reknock/reknock/internal/edge/sqs/message"
)

// Connectors and sources are declared in the config file. The API has no way to, since they hold credentials.

// ConnectorSettings have a name and one kind.
type ConnectorSettings struct {
	Name     string              `json:"name" doc:"By which queues and sources name it. Add exactly one of the five kinds."`
	RabbitMQ *connector.Endpoint `json:"rabbitmq,omitzero"`
	SQS      *sqs.Settings       `json:"sqs,omitzero"`
	Redis    *connector.Endpoint `json:"redis,omitzero"`
	Kafka    *kafka.Settings     `json:"kafka,omitzero"`
	SMTP     *smtp.Settings      `json:"smtp,omitzero"`
}

func (s *ConnectorSettings) open() (c connector.Connector, err error) {
	c.Name = s.Name
	err = cmp.Or(
		refuse.UnlessName("name", s.Name),
		drive(&c, "rabbitmq", s.RabbitMQ, rabbitmq.New),
		drive(&c, message.Kind, s.SQS, sqs.New),
		drive(&c, "redis", s.Redis, redis.New),
		drive(&c, "kafka", s.Kafka, kafka.New),
		drive(&c, "smtp", s.SMTP, smtp.New),
	)
	if err == nil && c.Kind == "" {
		err = refuse.Invalid("name", "is all that it has; add one of rabbitmq, sqs, redis, kafka and smtp")
	}
	return c, err
}

// drive gives c its driver, if there are settings of that kind.
func drive[Settings any](c *connector.Connector, kind string, settings *Settings, open func(Settings) (connector.Driver, error)) (err error) {
	if settings == nil {
		return nil
	} else if c.Kind != "" {
		return refuse.Invalid(kind, "comes with %s; make a connector for each", c.Kind)
	}
	c.Kind = kind
	c.Driver, err = open(*settings)
	return refuse.Below(kind, err)
}

// SourceSettings have a name and one kind.
type SourceSettings struct {
	Name   string                    `json:"name" doc:"For logs and metrics. Add either outbox or broker."`
	Outbox outbox.Settings           `json:"outbox,omitzero"`
	Broker *connector.BrokerSettings `json:"broker,omitzero"`
}

func (s *SourceSettings) open(targets *connector.Targets) (connector.Source, error) {
	if err := refuse.UnlessName("name", s.Name); err != nil {
		return connector.Source{}, err
	} else if (s.Outbox.URL == "") == (s.Broker == nil) {
		return connector.Source{}, refuse.Invalid("outbox", "or broker is required, and not both")
	} else if s.Broker != nil {
		source, err := targets.Source(s.Name, *s.Broker)
		return source, refuse.Below("broker", err)
	}
	receiver, err := outbox.New(s.Outbox)
	if err != nil {
		return connector.Source{}, err
	}
	return connector.Source{Name: s.Name, Kind: "outbox", SetAsideIn: receiver.Table(), Receiver: receiver}, nil
}

// openEdges connects to nothing, and so also serves as a check.
func openEdges(config Config, allowTargets []netip.Prefix, log *slog.Logger) (_ *connector.Targets, sources []connector.Source, _ error) {
	var connectors []connector.Connector
	err := resolveAll("connector", config.Connectors, func(s *ConnectorSettings) (string, error) {
		c, err := s.open()
		connectors = append(connectors, c)
		return s.Name, err
	})
	if err != nil {
		return nil, nil, err
	}
	targets := connector.NewTargets(webhook.New(allowTargets), connectors, log)
	err = resolveAll("source", config.Sources, func(s *SourceSettings) (string, error) {
		source, err := s.open(targets)
		sources = append(sources, source)
		return s.Name, err
	})
	return targets, sources, err
}
