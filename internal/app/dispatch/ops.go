package dispatch

import (
	"cmp"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// Op is one thing that a worker says about a lease, checked and ready to settle.
type Op struct {
	receipt     delivery.Receipt
	refusal     error
	failure     *delivery.Failure // of a nack
	result      []byte            // of an ack
	dropped     string            // why the result or the progress is not kept
	heartbeat   bool
	unlessTaken bool
	queue       string // that the delivery must be of, if any
	apply       func(subject) (changed bool, err error)
	answer      func(*delivery.Delivery) client.Settled
}

// UnlessTaken makes an op do nothing once a consumer has taken the lease, and so has the say.
func (op Op) UnlessTaken() Op {
	op.unlessTaken = true
	return op
}

func (op *Op) retryAfter() time.Duration {
	if op.failure == nil {
		return 0
	}
	return op.failure.RetryAfter
}

// subject is what an Op is applied to.
type subject struct {
	*delivery.Delivery
	receipt delivery.Receipt
	queue   *catalog.Queue
	policy  delivery.Policy
	now     time.Time
}

func newOp(receipt string, refusal error, apply func(subject) (bool, error)) Op {
	r, err := parseReceipt(receipt)
	return Op{receipt: r, refusal: cmp.Or(err, refusal), apply: apply, answer: func(d *delivery.Delivery) client.Settled {
		return client.Settled{State: client.State(d.State)}
	}}
}

func parseReceipt(text string) (delivery.Receipt, error) {
	r, ok := delivery.ParseReceipt(text)
	if !ok {
		return r, refuse.Invalid("receipt", "is not one that consume has handed out; send it back unchanged")
	}
	return r, nil
}

// Ack says that the work is done.
func Ack(a client.Ack) Op {
	outcome := delivery.Outcome(cmp.Or(a.Outcome, client.OutcomeDelivered))
	reason := clean.Text(a.Reason, limit.Text)
	value, dropped := keepable("result", a.Result, limit.Payload)
	result := delivery.Result{HasResult: len(value) > 0}
	if !result.HasResult {
		result.ResultError = cmp.Or(dropped, clean.Line(a.ResultError, limit.Excerpt))
	}
	op := newOp(a.Receipt, nil, func(s subject) (bool, error) {
		changed, err := s.Ack(s.receipt, outcome, reason, s.now)
		if changed && err == nil {
			s.KeepResult(result)
		}
		return changed, err
	})
	op.result, op.dropped = value, dropped
	return op
}

// keepable drops a value that cannot be kept, and says why. To refuse its op would have work repeated that is done, or under way.
func keepable(field string, value []byte, most int) (_ []byte, dropped string) {
	if err := refuse.UnlessValueWithin(field, value, most); err != nil {
		return nil, refuse.As(err).Detail
	}
	return value, ""
}

// Nack says that the attempt failed.
func Nack(n client.Nack) Op {
	return Fail(n.Receipt, delivery.Failure{
		Kind:       delivery.Kind(cmp.Or(n.Kind, client.Transient)),
		Class:      n.Class,
		Error:      n.Error,
		Stack:      n.Stack,
		RetryAfter: n.RetryAfter.Std(),
		MaybeSent:  n.MaybeSent,
	})
}

// Fail is Nack for a connector. It tames odd text, since to refuse it would lose the failure.
func Fail(receipt string, f delivery.Failure) Op {
	f.Class = cmp.Or(clean.Class(f.Class, limit.Name), "error")
	f.Error, f.Stack = clean.Text(f.Error, limit.Text), clean.Text(f.Stack, limit.Stack)
	f.Reply = clean.Line(f.Reply, limit.Excerpt)
	refusal := refuse.UnlessWithin("retry_after", client.Duration(f.RetryAfter), 0, limit.Delay)
	op := newOp(receipt, refusal, func(s subject) (bool, error) {
		return s.Nack(s.receipt, f, s.policy, s.now, random.Float64())
	})
	op.failure = &f
	op.answer = func(d *delivery.Delivery) client.Settled {
		return client.Settled{State: client.State(d.State), NextAttemptAt: client.Time(d.NextAttemptAt())}
	}
	return op
}

// Extend is a heartbeat.
func Extend(e client.Extend) Op {
	progress, dropped := keepable("progress", e.Progress, limit.Progress)
	op := newOp(e.Receipt, checkLease(e.Lease), func(s subject) (bool, error) {
		if err := s.Extend(s.receipt, cmp.Or(e.Lease, s.queue.Lease).Std(), s.policy, s.now); err != nil {
			return false, err
		}
		s.KeepProgress(string(progress))
		return true, nil
	})
	op.heartbeat, op.dropped = true, dropped
	op.answer = func(d *delivery.Delivery) client.Settled {
		return client.Settled{LeaseUntil: client.Time(d.LeaseUntil), CancelRequested: d.Noted == delivery.Cancelled}
	}
	return op
}

// Release hands work back.
func Release(r client.Release) Op {
	return newOp(r.Receipt, refuse.UnlessWithin("delay", r.Delay, 0, limit.Delay), func(s subject) (bool, error) {
		return s.Release(s.receipt, r.Delay.Std(), r.MaybeSent, s.policy, s.now)
	})
}
