package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"
)

// State is where a delivery stands.
type State string

// The states.
const (
	StatePending   State = "pending"
	StateRetrying  State = "retrying"
	StateLeased    State = "leased"
	StatePaused    State = "paused"
	StateDead      State = "dead"
	StateDelivered State = "delivered"
	StateObsolete  State = "obsolete"
	StateExpired   State = "expired"
	StateCancelled State = "cancelled"
	StateDismissed State = "dismissed"
)

// Delivery is the record of one event for one queue. It never holds the payload.
type Delivery struct {
	ID              string          `json:"id"`
	EventID         string          `json:"event_id"`
	Queue           string          `json:"queue"`
	Topic           string          `json:"topic,omitzero" doc:"Of its event."`
	Key             string          `json:"key" doc:"The idempotency key."`
	Entity          string          `json:"entity,omitzero"`
	Tenant          string          `json:"tenant,omitzero"`
	Priority        int             `json:"priority" doc:"From 1, which goes first, to 5."`
	OrderKey        string          `json:"order_key,omitzero"`
	ReplaceKey      string          `json:"replace_key,omitzero"`
	State           State           `json:"state"`
	Attempts        int             `json:"attempts" doc:"Leases so far, and any tries before it was imported."`
	Redrives        int             `json:"redrives" doc:"By a person."`
	AutoRedrives    int             `json:"auto_redrives,omitzero"`
	Class           string          `json:"class,omitzero" doc:"Of the last failure."`
	Error           string          `json:"error,omitzero" doc:"Of the last failure."`
	MaybeSent       bool            `json:"maybe_sent" doc:"Some attempt ended without a known outcome."`
	Restored        bool            `json:"restored,omitzero" doc:"It may have run between a backup and its restore, which the history cannot show."`
	DeadReason      string          `json:"dead_reason,omitzero" doc:"permanent, attempts_spent, gave_up, outcome_unknown, queue_full, waited_too_long or imported."`
	EndReason       string          `json:"end_reason,omitzero" doc:"If delivered: acked, duplicate or resolved. If obsolete: unwanted or superseded. If expired: published_late, never_attempted, paused, retrying or no_time_to_retry."`
	SupersededBy    string          `json:"superseded_by,omitzero" doc:"The event that made it obsolete, by its debounce key or replace key."`
	Noted           State           `json:"noted,omitzero" doc:"paused, cancelled or obsolete, if that was asked for during the running attempt. An ack overrides each, and a death overrides a pause."`
	Corrected       bool            `json:"corrected,omitzero" doc:"It has a payload of its own."`
	Erased          bool            `json:"erased,omitzero" doc:"Its payload is gone, and all text that could quote it."`
	FirstSeenAt     Time            `json:"first_seen_at" format:"date-time"`
	FirstAttemptAt  Time            `json:"first_attempt_at,omitzero" format:"date-time"`
	NextAttemptAt   Time            `json:"next_attempt_at,omitzero" format:"date-time" doc:"While it is pending or retrying."`
	Deadline        Time            `json:"deadline,omitzero" format:"date-time"`
	FinishedAt      Time            `json:"finished_at,omitzero" format:"date-time"`
	Progress        json.RawMessage `json:"progress,omitzero" doc:"What the running attempt has last reported. Its texts are masked like error."`
	HasResult       bool            `json:"has_result,omitzero" doc:"Its handler has returned a value, which delivery/result gives."`
	ErrorGroup      string          `json:"error_group,omitzero" doc:"While it is dead: the group of its class and error."`
	CorrectedByHand bool            `json:"corrected_by_hand,omitzero" doc:"Its last correction was of it alone, and it has not failed since."`
	CorrectionIDs   []string        `json:"correction_ids,omitzero" doc:"Of the last 16 bulk corrections that it has had."`
	Revision        string          `json:"revision" doc:"Changes when it ends, is paused, redriven, corrected or erased, and not from one attempt to the next."`
}

// DeliveryRecord is a delivery with its history.
type DeliveryRecord struct {
	Delivery
	Stack      string      `json:"stack,omitzero" doc:"Where its last failure was thrown, if the worker has said so. It is masked like error."`
	History    []Attempt   `json:"history" doc:"The last 100 attempts, oldest first."`
	Why        *Why        `json:"why,omitzero" doc:"While it is live, and if it is dead, obsolete or expired."`
	LastChange *AuditEntry `json:"last_change,omitzero" doc:"The last thing that an operator did to it."`
}

// Why says what a delivery is waiting for, or why it was not delivered.
type Why struct {
	Cause string `json:"cause" doc:"delayed, backing_off, paused, queue_paused, provider_down, provider_throttled, provider_limit, queue_down, queue_throttled, tenant_paused, tenant_down, tenant_throttled, tenant_limit, order, behind, due, running, auto_redrive, auto_redrives_spent, dead, obsolete or expired. More may be added."`
	Text  string `json:"text" doc:"The same for a person."`
	Until Time   `json:"until,omitzero" format:"date-time" doc:"If time is what it waits for."`
}

// Attempt is one try at a delivery.
type Attempt struct {
	Attempt    int     `json:"attempt"`
	StartedAt  Time    `json:"started_at" format:"date-time"`
	FinishedAt Time    `json:"finished_at,omitzero" format:"date-time"`
	Outcome    Outcome `json:"outcome,omitzero" doc:"An ack's outcome, a nack's kind, released, lease_expired, or imported for a death outside Reknock. Absent while it runs."`
	Class      string  `json:"class,omitzero"`
	Error      string  `json:"error,omitzero" doc:"For a push, with an excerpt of the reply if the token may reveal payloads."`
	Reason     string  `json:"reason,omitzero" doc:"Given with the ack."`
	MaybeSent  bool    `json:"maybe_sent,omitzero" doc:"It failed, and may have had its effect all the same."`
	LateAck    bool    `json:"late_ack,omitzero" doc:"An ack arrived after the attempt had ended."`
}

// The topics on which the server tells of a delivery that has ended. The payload is an Ended.
const (
	TopicDead    = "reknock.delivery.dead"
	TopicExpired = "reknock.delivery.expired"
)

// Ended says that a delivery has died or expired. Text fields are always there, and may be empty.
type Ended struct {
	Text       string `json:"text"`
	DeliveryID string `json:"delivery_id"`
	Queue      string `json:"queue"`
	EventID    string `json:"event_id"`
	Topic      string `json:"topic"`
	Entity     string `json:"entity"`
	Tenant     string `json:"tenant"`
	Key        string `json:"key"`
	State      State  `json:"state"`
	Reason     string `json:"reason"` // its DeadReason or EndReason
	Class      string `json:"class"`
	Attempts   int    `json:"attempts"`
	MaybeSent  bool   `json:"maybe_sent"`
	Deadline   Time   `json:"deadline,omitzero"`
	FinishedAt Time   `json:"finished_at"`
}

// DeliveryFilter narrows a list of deliveries. Its fields are joined by AND.
type DeliveryFilter struct {
	Queue   string `json:"queue,omitzero" minLength:"1"`
	State   State  `json:"state,omitzero" enum:"pending,retrying,leased,paused,dead,delivered,obsolete,expired,cancelled,dismissed"`
	EventID string `json:"event_id,omitzero" minLength:"1"`
	Entity  string `json:"entity,omitzero" minLength:"1"`
	Tenant  string `json:"tenant,omitzero" minLength:"1"`
	Key     string `json:"key,omitzero" minLength:"1" doc:"The idempotency key, or one that it had before a correction."`
	Class   string `json:"class,omitzero" minLength:"1" doc:"Of the last failure."`
}

// Delivery returns one delivery with its history.
func (c *Client) Delivery(ctx context.Context, id string) (DeliveryRecord, error) {
	return get[DeliveryRecord](ctx, c, "delivery/get/"+url.PathEscape(id))
}

// Deliveries walks the deliveries that match, newest first.
func (c *Client) Deliveries(ctx context.Context, filter DeliveryFilter) iter.Seq2[Delivery, error] {
	return all(func(page Page) (List[Delivery], error) {
		return get[List[Delivery]](ctx, c, "delivery/list", filter, page)
	})
}
