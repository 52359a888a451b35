// Package kafka speaks to Kafka.
package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// largest is a little under the largest request that a broker takes by default.
const largest = 96 << 20

// Settings are those of the config file. Without TLS, it speaks in the clear.
type Settings struct {
	Brokers     []string       `json:"brokers" minItems:"1" doc:"Each is HOST:PORT."`
	SASL        *SASL          `json:"sasl,omitzero"`
	Compression string         `json:"compression,omitzero" enum:"none,gzip,snappy,lz4,zstd" doc:"Of what Reknock sends. Azure Event Hubs needs none. Default: snappy."`
	TLS         *connector.TLS `json:"tls,omitzero" doc:"As rabbitmq.tls. Even an empty one turns TLS on."`
}

// SASL is a login.
type SASL struct {
	Mechanism string `json:"mechanism" enum:"plain,scram-sha-256,scram-sha-512" doc:"There is no IAM or OAuth."`
	Username  string `json:"username" minLength:"1" doc:"Of the login."`
	Password  string `json:"password" minLength:"1" doc:"Of the login."`
}

type driver struct{ Settings }

// New checks the settings, and does not connect yet.
func New(s Settings) (connector.Driver, error) {
	s.Brokers = slices.Clone(s.Brokers)
	for i := range s.Brokers {
		s.Brokers[i] = clean.Unquote(s.Brokers[i])
		if _, _, err := net.SplitHostPort(s.Brokers[i]); err != nil || strings.ContainsAny(s.Brokers[i], "/@") {
			return nil, refuse.Invalid(fmt.Sprintf("brokers[%d]", i), "must be like HOST:PORT")
		}
	}
	_, err := s.TLS.Config("")
	return driver{s}, err
}

func (d driver) Secrets() []string { return []string{cmp.Or(d.SASL, &SASL{}).Password} }

func (driver) Check(to client.Destination) error {
	return cmp.Or(connector.UnlessPlain(to, "topic"), unlessTopic("to", to.To))
}

func (driver) CheckSubscription(s connector.Subscription) error {
	return cmp.Or(unlessTopic("from", s.From), unlessTopic("set_aside", s.SetAside), refuse.UnlessID("group", s.Group), connector.UnlessWholeBody(s))
}

var topicForm = regexp.MustCompile(`^[\w.-]{1,249}$`)

func unlessTopic(field, name string) error {
	if !topicForm.MatchString(name) {
		return refuse.Invalid(field, "must be 1 to 249 letters, digits, '.', '_' or '-'")
	}
	return nil
}

func (driver) SetAsideName(from string) string { return from + connector.SetAsideSuffix }

// judge reads the error codes of Kafka.
func judge(err error) error {
	answer, answered := errors.AsType[*kerr.Error](err)
	if !answered {
		return err
	}
	kind, class := delivery.Unavailable, strings.ToLower(answer.Message)
	switch answer {
	case kerr.MessageTooLarge, kerr.RecordListTooLarge:
		kind, class = delivery.Permanent, connector.ClassTooLarge
	case kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InvalidTopicException:
		class = connector.ClassUnroutable
	case kerr.InvalidRecord: // such as by a schema that no record fits
		return connector.Refusal(delivery.Permanent, connector.ClassBadPayload, "Kafka answers %v", answer).With(connector.Unknown)
	case kerr.UnsupportedCompressionType, kerr.UnsupportedForMessageFormat:
		return connector.Refusal(kind, class, "Kafka answers %s; if it takes no compression, set kafka.compression to none", answer.Message)
	case kerr.ThrottlingQuotaExceeded:
		kind = delivery.Throttled
	}
	if strings.Contains(answer.Message, "AUTH") || strings.Contains(answer.Message, "SASL") {
		class = connector.ClassAuth
	}
	return connector.Refusal(kind, class, "Kafka answers %v", answer)
}
