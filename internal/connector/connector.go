// Package connector pushes deliveries to targets outside Reknock.
//
// The Runner is a worker inside the server: it claims and settles through dispatch
// as a remote worker does, so leases, retries and history exist once. A Sender
// makes one call and reports how it went, and knows nothing of any of that.
package connector

import (
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/delivery"
)

// Sender makes one attempt at one delivery. It returns within the target's
// timeout, or soon after ctx ends.
type Sender interface {
	Send(ctx context.Context, target client.Push, lease client.Lease) Result
}

// Result is how an attempt went. The zero Result is success.
type Result struct {
	Failure *delivery.Failure
	// Gone says that the target wants nothing more, which pauses its queue.
	Gone bool
}
