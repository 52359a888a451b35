package delivery

import (
	"slices"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
)

// Outcome is how an attempt ended: one of these, or the Kind of its failure.
// It is empty while the attempt runs.
type Outcome string

// The outcomes of an ack, then those of an attempt that nobody judged.
const (
	OutcomeDelivered Outcome = "delivered"
	OutcomeDuplicate Outcome = "duplicate"
	OutcomeObsolete  Outcome = "obsolete"

	OutcomeReleased     Outcome = "released"
	OutcomeLeaseExpired Outcome = "lease_expired"

	// OutcomeImported stands for all tries before a death outside Reknock. It had no lease, and has no receipt.
	OutcomeImported Outcome = "imported"
)

// Acked reports whether the attempt ended with an ack.
func (o Outcome) Acked() bool {
	return o == OutcomeDelivered || o == OutcomeDuplicate || o == OutcomeObsolete
}

func (o Outcome) nacked() bool { return Kind(o).Valid() }

// Failed reports whether the attempt was nacked, or lost its lease.
func (o Outcome) Failed() bool { return o.nacked() || o == OutcomeLeaseExpired }

// Attempt is one try at a delivery, under one lease.
type Attempt struct {
	Number     int
	Token      uint64
	StartedAt  time.Time
	FinishedAt time.Time
	NotBefore  time.Time // the end of the retry_after that came with its failure, or of a visibility timeout that was set late
	Outcome    Outcome
	Class      string
	Error      string
	Reply      string
	Reason     string // given with an ack
	MaybeSent  bool   // it failed, and may have had its effect all the same
	Span       Span   // if the server traces
	LateAck    bool   // an ack arrived after the attempt had ended
	Visibility bool   // its lease is a visibility timeout
}

// record adds an attempt, and forgets the oldest one of a full history.
func (d *Delivery) record(a Attempt) {
	if len(d.History) == limit.History {
		d.History = slices.Delete(d.History, 0, 1)
	}
	d.History = append(d.History, a)
}

// attemptOf returns the attempt that r was issued for, or nil.
func (d *Delivery) attemptOf(r Receipt) *Attempt {
	i := slices.IndexFunc(d.History, func(a Attempt) bool { return a.Number == r.Attempt && a.Token == r.Token })
	if i < 0 || r.Delivery != d.ID || d.History[i].Outcome == OutcomeImported {
		return nil
	}
	return &d.History[i]
}

// LastAttempt returns the newest entry of the history. There must be one.
func (d *Delivery) LastAttempt() *Attempt { return &d.History[len(d.History)-1] }
