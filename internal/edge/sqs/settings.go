package sqs

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/sqs/message"
)

// This file translates between the attributes of an SQS queue and the settings of a queue.

const (
	defaultRetention = client.Duration(4 * 24 * time.Hour)
	longestRetention = client.Duration(14 * 24 * time.Hour)
	byGroup          = "messageGroup"
	perGroup         = "perMessageGroupId"
)

// newQueue has the defaults of SQS. Where that has no bound, it has the widest that Reknock allows.
func newQueue(name string) client.QueueSettings {
	return client.QueueSettings{
		Name: name, Lease: span(30), Timeout: client.Duration(limit.MaxLease), MaxWait: defaultRetention,
		Retry: client.Retry{MaxAttempts: limit.Attempts, GiveUpAfter: defaultRetention}, MaxRedrives: new(limit.Redrives),
	}
}

// setting is an attribute that can be set.
type setting struct {
	get  func(call, *client.QueueSettings) string // "" if the queue has none
	set  func(s *client.QueueSettings, name, value string) error
	fifo bool // other queues do not have it
}

var settings = map[string]setting{
	"VisibilityTimeout": number(0, seconds(limit.MaxLease), func(s *client.QueueSettings) int { return seconds(visibilityOf(s)) }, setVisibility),
	"MessageRetentionPeriod": number(60, seconds(longestRetention),
		func(s *client.QueueSettings) int { return seconds(cmp.Or(s.MaxWait, longestRetention)) },
		func(s *client.QueueSettings, n int) { s.MaxWait, s.Retry.GiveUpAfter = span(n), span(n) }),
	"DelaySeconds": number(0, seconds(limit.SQSDelay),
		func(s *client.QueueSettings) int { return seconds(s.SQS.Delay) },
		func(s *client.QueueSettings, n int) { s.SQS.Delay = span(n) }),
	"ReceiveMessageWaitTimeSeconds": number(0, seconds(limit.SQSWait),
		func(s *client.QueueSettings) int { return seconds(s.SQS.Wait) },
		func(s *client.QueueSettings, n int) { s.SQS.Wait = span(n) }),
	"MaximumMessageSize": number(1024, limit.Payload,
		func(s *client.QueueSettings) int { return mostBytes(s.SQS) },
		func(s *client.QueueSettings, n int) { s.SQS.MaxMessageSize = n }),

	"RedrivePolicy":      {get: showRedrivePolicy, set: setRedrivePolicy},
	"RedriveAllowPolicy": {get: showAllowPolicy, set: setAllowPolicy},

	"FifoQueue":                 {get: showFIFO, set: checkFIFO},
	"ContentBasedDeduplication": {get: showContentDeduplication, set: setContentDeduplication, fifo: true},
	"DeduplicationScope":        choice(func(s *client.QueueSettings) *string { return &s.SQS.DeduplicationScope }, "queue", byGroup),
	"FifoThroughputLimit":       choice(func(s *client.QueueSettings) *string { return &s.SQS.ThroughputLimit }, "perQueue", perGroup),

	"Policy":                       refused("", errPolicy),
	"KmsMasterKeyId":               refused("", noEncryption("KmsMasterKeyId")),
	"KmsDataKeyReusePeriodSeconds": refused("", noEncryption("KmsDataKeyReusePeriodSeconds")),
	"SqsManagedSseEnabled":         refused("false", noEncryption("SqsManagedSseEnabled")),
}

var errPolicy = unsupported.with("Reknock cannot honour a Policy or a permission. Give each program a token with its scopes and queues.")

func noEncryption(attribute string) error {
	return unsupported.with("Reknock cannot honour %s, since it does not encrypt what it stores. Encrypt its disk or its database.", attribute)
}

func unknownAttribute(name string) error {
	return invalidAttributeName.with("Unknown Attribute %.200s.", name)
}

func invalidValue(name string) error {
	return invalidAttributeValue.with("Invalid value for the parameter %s.", name)
}

// trimmed drops the white space that comes along from a template or a file of settings.
func trimmed(given map[string]string) map[string]string {
	all := make(map[string]string, len(given))
	for name, value := range given {
		all[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return all
}

// configure returns settings with the attributes that are given.
func configure(s client.QueueSettings, given map[string]string) (client.QueueSettings, error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		setting, known := settings[name]
		if !known || setting.fifo && !message.IsFIFO(s.Name) {
			return s, unknownAttribute(name)
		} else if err := setting.set(&s, name, given[name]); err != nil {
			return s, err
		}
	}
	if s.SQS.ThroughputLimit == perGroup && s.SQS.DeduplicationScope != byGroup {
		return s, invalidAttributeValue.with("A FifoThroughputLimit of %s needs a DeduplicationScope of %s.", perGroup, byGroup)
	}
	return s, nil
}

func showSettings(c call, s *client.QueueSettings) map[string]string {
	all := map[string]string{}
	for name, setting := range settings {
		if !setting.fifo || message.IsFIFO(s.Name) {
			all[name] = setting.get(c, s)
		}
	}
	return all
}

func number(low, high int, get func(*client.QueueSettings) int, set func(*client.QueueSettings, int)) setting {
	return setting{
		get: func(_ call, s *client.QueueSettings) string { return strconv.Itoa(get(s)) },
		set: func(s *client.QueueSettings, name, value string) error {
			n, err := strconv.Atoi(value)
			if err != nil || n < low || n > high {
				return invalidValue(name)
			}
			set(s, n)
			return nil
		},
	}
}

// choice is a setting of FIFO queues, whose default is the first of its values.
func choice(field func(*client.QueueSettings) *string, values ...string) setting {
	return setting{
		fifo: true,
		get:  func(_ call, s *client.QueueSettings) string { return cmp.Or(*field(s), values[0]) },
		set: func(s *client.QueueSettings, name, value string) error {
			if !slices.Contains(values, value) {
				return invalidValue(name)
			}
			*field(s) = value
			return nil
		},
	}
}

// refused is a setting that takes only the value which asks for nothing.
func refused(off string, refusal error) setting {
	return setting{
		get: func(call, *client.QueueSettings) string { return off },
		set: func(_ *client.QueueSettings, _, value string) error {
			if value != "" && !strings.EqualFold(value, off) {
				return refusal
			}
			return nil
		},
	}
}

func visibilityOf(s *client.QueueSettings) client.Duration {
	if s.SQS.VisibleAtOnce {
		return 0
	}
	return s.Lease
}

// setVisibility leaves the lease of native workers alone for 0, which they could do nothing in.
func setVisibility(s *client.QueueSettings, n int) {
	s.SQS.VisibleAtOnce = n == 0
	s.Lease = cmp.Or(span(n), s.Lease)
	s.Timeout = max(s.Timeout, s.Lease)
}

func parseBool(name, value string) (bool, error) {
	if !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false") {
		return false, invalidValue(name)
	}
	return strings.EqualFold(value, "true"), nil
}

func showFIFO(_ call, s *client.QueueSettings) string {
	if message.IsFIFO(s.Name) {
		return "true"
	}
	return ""
}

// checkFIFO changes nothing, since a queue's name says which sort it is.
func checkFIFO(s *client.QueueSettings, name, value string) error {
	fifo, err := parseBool(name, value)
	if err == nil && fifo != message.IsFIFO(s.Name) {
		return invalidAttributeValue.with("Invalid value for the parameter FifoQueue. Reason: Modifying queue type is not supported.")
	}
	return err
}

func showContentDeduplication(_ call, s *client.QueueSettings) string {
	return strconv.FormatBool(s.SQS.ContentDeduplication)
}

func setContentDeduplication(s *client.QueueSettings, name, value string) (err error) {
	s.SQS.ContentDeduplication, err = parseBool(name, value)
	return err
}
