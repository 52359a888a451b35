package store

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// A delivery's record is its fields, and then those of each attempt. A list of fields begins with a varint that has a bit
// for each that is not zero. Those follow: numbers and Unix milliseconds as varints, text behind its length, a token in
// eight bytes, and nothing more for a bool.
//
// The two lists below are the stored format. A new field goes at the end.

func (d *Delivery) recordFields() [43]any {
	return [...]any{
		&d.FirstSeenAt, &d.DueAt, &d.LeaseUntil, &d.FirstAttemptAt, &d.Budget.Since, &d.RequestID, &d.FinishedAt,
		(*string)(&d.Reason), &d.Budget.Spent, &d.Budget.Throttles, &d.Deadline, &d.Priority, &d.OrderKey, &d.Blocked,
		&d.MaybeSent, &d.Fenced, (*string)(&d.Noted), &d.Redrives, &d.AutoRedrives, &d.ReleasedBy, &d.Yields, &d.HoldsKey,
		&d.DebounceKey, &d.SeriesFrom, &d.SupersededBy, &d.Progress, &d.Corrected, &d.Rekeys, &d.Erased, &d.Restored, &d.badHistory,
		&d.HasResult, &d.ResultError, &d.ReplaceKey, &d.RescheduledAt, &d.Own, &d.Stack, &d.Corrections, &d.CorrectedBy, &d.ByHand,
		&d.Views, &d.Viewer, &d.HiddenUntil,
	}
}

func attemptFields(a *delivery.Attempt) [15]any {
	return [...]any{
		&a.Number, &a.Token, &a.StartedAt, &a.FinishedAt, (*string)(&a.Outcome), &a.Class, &a.Error,
		&a.Reply, &a.Reason, &a.MaybeSent, &a.LateAck, (*string)(&a.Span.Parent), (*string)(&a.Span.Own), &a.NotBefore, &a.Visibility,
	}
}

func (d *Delivery) appendRecord(record []byte) []byte {
	fields := d.recordFields()
	record = appendFields(record, fields[:])
	for i := range d.History {
		fields := attemptFields(&d.History[i])
		record = appendFields(record, fields[:])
	}
	return record
}

func appendFields(record []byte, fields []any) []byte {
	var present uint64
	for i, field := range fields {
		if !isZero(field) {
			present |= 1 << i
		}
	}
	record = binary.AppendUvarint(record, present)
	for ; present != 0; present &= present - 1 {
		record = appendField(record, fields[bits.TrailingZeros64(present)])
	}
	return record
}

func isZero(field any) bool {
	switch v := field.(type) {
	case *time.Time:
		return v.IsZero()
	case *string:
		return *v == ""
	case *int:
		return *v == 0
	case *int64:
		return *v == 0
	case *uint64:
		return *v == 0
	}
	return !*field.(*bool)
}

func appendField(record []byte, field any) []byte {
	switch v := field.(type) {
	case *time.Time:
		return binary.AppendVarint(record, v.UnixMilli())
	case *string:
		return append(binary.AppendVarint(record, int64(len(*v))), *v...)
	case *int:
		return binary.AppendVarint(record, int64(*v))
	case *int64:
		return binary.AppendVarint(record, *v)
	case *uint64:
		return binary.BigEndian.AppendUint64(record, *v)
	}
	return record
}

var errBadRecord = errors.New("not a record")

// readRecord fills a delivery whose recordFields are zero.
func (d *Delivery) readRecord(record []byte, withHistory bool) error {
	r, fields := recordReader{rest: record}, d.recordFields()
	r.fields(fields[:])
	for withHistory && len(r.rest) > 0 {
		d.History = append(d.History, delivery.Attempt{})
		fields := attemptFields(d.LastAttempt())
		r.fields(fields[:])
	}
	if r.failed || withHistory && d.badHistory != "" {
		return errBadRecord
	}
	return nil
}

// recordReader has nothing left to read once it has failed.
type recordReader struct {
	rest   []byte
	failed bool
}

func (r *recordReader) fields(fields []any) {
	present, n := binary.Uvarint(r.rest)
	r.require(n > 0 && present>>len(fields) == 0)
	r.take(n)
	for ; present != 0 && !r.failed; present &= present - 1 {
		r.field(fields[bits.TrailingZeros64(present)])
	}
}

func (r *recordReader) field(field any) {
	switch v := field.(type) {
	case *time.Time:
		*v = time.UnixMilli(r.number())
	case *string:
		*v = string(r.take(int(r.number())))
	case *int:
		*v = int(r.number())
	case *int64:
		*v = r.number()
	case *uint64:
		if token := r.take(8); !r.failed {
			*v = binary.BigEndian.Uint64(token)
		}
	case *bool:
		*v = true
	}
}

func (r *recordReader) number() int64 {
	value, n := binary.Varint(r.rest)
	r.require(n > 0)
	r.take(n)
	return value
}

func (r *recordReader) take(n int) (taken []byte) {
	if r.require(n >= 0 && n <= len(r.rest)); !r.failed {
		taken, r.rest = r.rest[:n], r.rest[n:]
	}
	return taken
}

func (r *recordReader) require(holds bool) {
	if !holds {
		r.rest, r.failed = nil, true
	}
}
