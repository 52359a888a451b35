package store

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// storedAttempt is an entry of the history in a copy of a store. Its tags are the stored format.
type storedAttempt struct {
	Number     int              `json:"n"`
	Token      uint64           `json:"token,string"`
	Start      int64            `json:"start"`
	End        int64            `json:"end,omitzero"`
	NotBefore  int64            `json:"not_before,omitzero"`
	Outcome    delivery.Outcome `json:"outcome,omitzero"`
	Class      string           `json:"class,omitzero"`
	Error      string           `json:"error,omitzero"`
	Reply      string           `json:"reply,omitzero"`
	Reason     string           `json:"reason,omitzero"`
	MaybeSent  bool             `json:"maybe_sent,omitzero"`
	ParentSpan delivery.Trace   `json:"parent_span,omitzero"`
	Span       delivery.Trace   `json:"span,omitzero"`
	LateAck    bool             `json:"late_ack,omitzero"`
	Visibility bool             `json:"visibility,omitzero"`
}

const noHistory = "[]"

func encodeHistory(history []delivery.Attempt) (string, error) {
	if len(history) == 0 {
		return noHistory, nil
	}
	stored := make([]storedAttempt, len(history))
	for i, a := range history {
		stored[i] = storedAttempt{
			Number: a.Number, Token: a.Token, Start: a.StartedAt.UnixMilli(), Outcome: a.Outcome,
			Class: a.Class, Error: a.Error, Reply: a.Reply, Reason: a.Reason, MaybeSent: a.MaybeSent, LateAck: a.LateAck,
			ParentSpan: a.Span.Parent, Span: a.Span.Own, Visibility: a.Visibility,
		}
		if !a.FinishedAt.IsZero() {
			stored[i].End = a.FinishedAt.UnixMilli()
		}
		if !a.NotBefore.IsZero() {
			stored[i].NotBefore = a.NotBefore.UnixMilli()
		}
	}
	data, err := json.Marshal(stored)
	return string(data), err
}

func decodeHistory(data []byte) ([]delivery.Attempt, error) {
	if string(data) == noHistory {
		return nil, nil
	}
	var stored []storedAttempt
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	history := make([]delivery.Attempt, len(stored))
	for i, s := range stored {
		history[i] = delivery.Attempt{
			Number: s.Number, Token: s.Token, StartedAt: time.UnixMilli(s.Start), Outcome: s.Outcome,
			Class: s.Class, Error: s.Error, Reply: s.Reply, Reason: s.Reason, MaybeSent: s.MaybeSent, LateAck: s.LateAck,
			Span: delivery.Span{Parent: s.ParentSpan, Own: s.Span}, Visibility: s.Visibility,
		}
		if s.End != 0 {
			history[i].FinishedAt = time.UnixMilli(s.End)
		}
		if s.NotBefore != 0 {
			history[i].NotBefore = time.UnixMilli(s.NotBefore)
		}
	}
	return history, nil
}
