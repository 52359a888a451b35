package connector

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// Fault is an error that a Driver has judged.
type Fault struct {
	delivery.Failure
	// Answered says that the other side is there, and has refused. To connect again would not help.
	Answered bool
	// Certainty is how far the answer shows that it is about this message, and that not any other would get it too.
	Certainty Certainty
}

func (f *Fault) Error() string {
	if f.Reply != "" {
		return f.Failure.Error + ": " + f.Reply
	}
	return f.Failure.Error
}

// The classes that more than one connector has.
const (
	ClassAuth       = "auth"
	ClassTooLarge   = "too_large"
	ClassUnroutable = "unroutable"
	ClassBadPayload = "bad_payload"
)

// Refusal is the Fault of an answer. The text must not quote a message.
func Refusal(kind delivery.Kind, class, format string, args ...any) *Fault {
	return &Fault{Failure: delivery.Failure{Kind: kind, Class: class, Error: fmt.Sprintf(format, args...)}, Answered: true}
}

// Quoting adds what the other side said, which may quote the message.
func (f *Fault) Quoting(reply string) *Fault {
	f.Reply = reply
	return f
}

// Certainty is that of a Fault. outcomes.blame says what follows from it.
type Certainty int

// The degrees.
const (
	Certain Certainty = iota
	Likely
	Unknown
)

// With sets the certainty.
func (f *Fault) With(c Certainty) *Fault {
	f.Certainty = c
	return f
}

// Answered reports whether an error is a refusal by the other side.
func Answered(err error) bool { return err != nil && faultOf(err).Answered }

// MaybeSent marks an error that came after a message was on its way.
func MaybeSent(err error) *Fault {
	f := *faultOf(err)
	f.MaybeSent = true
	return &f
}

// ClassOf returns the class of an error, or "" for nil.
func ClassOf(err error) string {
	if err == nil {
		return ""
	}
	return faultOf(err).Class
}

// faultOf classes an error of the network as that of a webhook would be.
func faultOf(err error) *Fault {
	if f, judged := errors.AsType[*Fault](err); judged {
		return f
	}
	f := &Fault{Failure: delivery.Failure{Kind: delivery.Unavailable, Class: "connection", Error: err.Error()}}
	switch {
	case is[*net.DNSError](err):
		f.Class = "dns"
	case IsTLS(err):
		f.Class = "tls"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		f.Class, f.Failure.Error = "timeout", "there was no answer in time"
	}
	return f
}

// IsTLS reports whether a handshake has failed.
func IsTLS(err error) bool {
	op, _ := errors.AsType[*net.OpError](err)
	return is[*tls.CertificateVerificationError](err) || is[tls.RecordHeaderError](err) || op != nil && op.Op == "remote error"
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
